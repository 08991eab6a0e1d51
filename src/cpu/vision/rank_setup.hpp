#pragma once

#include <cmath>

#include "cpu/kernels/folds.hpp"
#include "cpu/vision/lines.hpp"
#include "ops/vision/taps.hpp"

namespace foveal::cpu {

// What the rank filters start from.
struct RankSetup {
  vision::RankKind kind;
  ImageShape image;
  DataType type;
  vision::Grid mask;
  Edges edges;

  explicit RankSetup(const Request& request)
      : kind(request.options<vision::RankFilter>().kind),
        image(request.inputs[0]),
        type(request.inputs[0].type),
        mask(ops::mask_of(request.options<vision::RankFilter>())),
        edges(
            kind == vision::RankKind::median ? vision::Border::replicate : vision::Border::constant,
            kind == vision::RankKind::minimum ? HUGE_VAL : -HUGE_VAL) {
    const auto& op = request.options<vision::RankFilter>();
    if (op.border) edges = {*op.border, op.border_value};
  }

  bool is_box() const { return std::count(mask.values.begin(), mask.values.end(), 0) == 0; }
  FoldKind fold_kind() const {
    return kind == vision::RankKind::minimum ? FoldKind::min : FoldKind::max;
  }
};

}  // namespace foveal::cpu
