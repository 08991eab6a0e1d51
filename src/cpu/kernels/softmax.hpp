#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// `count` softmaxes of `length` elements each. `out` may be `x`.
struct SoftmaxBlock {
  const float* x;
  int64_t x_stride;
  float* out;
  int64_t out_stride;
  int64_t length;
  int64_t count;
  float beta;
  bool log;
};

struct SoftmaxKernels {
  // Each softmax is a contiguous row, and the strides lead from row to row.
  void (*along_rows)(const SoftmaxBlock&);
  // Each softmax is a column, one to a lane, and the strides lead down it.
  void (*down_columns)(const SoftmaxBlock&);

  template <Isa isa>
  static const SoftmaxKernels& compiled();
};

}  // namespace foveal::cpu
