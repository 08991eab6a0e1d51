#pragma once

#include <vector>

#include "cpu/kernels/resample.hpp"
#include "foveal/ops/resize.hpp"

namespace foveal::cpu {

// Which inputs each output along one axis blends, and with what weights.
class ResizeTable {
 public:
  ResizeTable(const Resize& op, int axis, int64_t input, int64_t output);

  // The table for runs of `inner` values, treated as single values.
  ResizeTable spread(int64_t inner) const;
  BlendTable view() const {
    return {index_.data(), weight_.data(), base_.data(), std::ssize(base_), taps_};
  }

 private:
  ResizeTable() = default;

  int64_t taps_ = 1;
  std::vector<int32_t> index_;
  std::vector<float> weight_;
  std::vector<float> base_;
};

}  // namespace foveal::cpu
