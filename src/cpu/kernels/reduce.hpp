#pragma once

#include "cpu/kernels/isa.hpp"
#include "foveal/ops/reduction.hpp"

namespace foveal::cpu {

// `count` reductions of `length` values each, which is at least 1 and for arg_min and arg_max
// below 2³¹. Results are floats times `factor`, or for those two kinds int64_t.
struct ReduceBlock {
  const void* x;
  int64_t x_stride;
  int64_t length;
  int64_t count;
  void* out;
  int64_t out_stride;
  float factor;
  bool last_index;
  // In place of the factor, for totals of 64 bits.
  int64_t divisor = 1;
};

// Layer normalisation of contiguous rows. `scale` and `bias` may be null, and `out` may be `x`.
struct NormalizeRows {
  const float* x;
  int64_t x_stride;
  // Of f32 or bf16.
  void* out;
  DataType out_type;
  int64_t out_stride;
  int64_t length;
  int64_t count;
  const float* scale;
  const float* bias;
  float epsilon;
  bool centres;
};

// They include 0. `high` is NaN if any value is not finite.
struct Bounds {
  float low;
  float high;
};

using ReduceKernel = void (*)(const ReduceBlock&);

struct ReduceKernels {
  // Of f32, or for sums, means and extremes also of 16-bit floats. Otherwise they are null.
  // Each reduction is a contiguous row, and x_stride leads from row to row.
  ReduceKernel (*along_rows)(ReduceKind, DataType);
  // Each is a column, and x_stride leads down it. out_stride must be 1.
  ReduceKernel (*down_columns)(ReduceKind, DataType);
  float (*dot)(const float* a, const float* b, int64_t length);
  void (*normalize)(const NormalizeRows&);
  Bounds (*bounds)(const float* x, int64_t size);

  template <Isa isa>
  static const ReduceKernels& compiled();
};

}  // namespace foveal::cpu
