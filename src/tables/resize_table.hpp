#pragma once

#include <vector>

#include "core/kernel.hpp"
#include "foveal/ops/resize.hpp"

namespace foveal {

// Which inputs each output along one axis blends, and with what weights.
struct ResizeTable {
  int64_t taps = 1;
  // These two are [taps, outputs].
  std::vector<int32_t> indices;
  std::vector<float> weights;
  // What each output's sum starts from.
  std::vector<float> bases;

  ResizeTable() = default;
  ResizeTable(const Resize& op, int axis, int64_t input, int64_t output);

  // The table for runs of `inner` values, treated as single values.
  ResizeTable spread(int64_t inner) const;
};

// Tables hold 32-bit indices.
bool has_small_axes(const Request& request);

// The axes that need a pass, in turn, for tensors in this order in memory.
Dims resized_axes(const Resize& op, const Shape& input, const Dims& order);

}  // namespace foveal
