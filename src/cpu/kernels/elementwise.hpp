#pragma once

#include "cpu/kernels/isa.hpp"
#include "foveal/ops/elementwise.hpp"

namespace foveal::cpu {

// Rows of contiguous floats. `out` may be `x`.
struct UnaryRows {
  int64_t rows;
  int64_t columns;
  const float* x;
  int64_t x_stride;
  float* out;
  int64_t out_stride;
  float alpha;
  float beta;
};

// An input whose rows are contiguous (step 1), or one value each (step 0).
struct RowOperand {
  const void* data;
  int64_t stride;
  int64_t step;
};

struct ElementRows {
  int64_t rows;
  int64_t columns;
  RowOperand inputs[3];
  void* out;
  int64_t out_stride;
};

using UnaryKernel = void (*)(const UnaryRows&);
using RowsKernel = void (*)(const ElementRows&);

struct ElementwiseKernels {
  UnaryKernel (*unary)(UnaryKind);
  // For f32. Null for the kinds that have no vector form. Comparisons write bools.
  RowsKernel (*binary)(BinaryKind);
  // inputs[0] × inputs[1] + inputs[2], where the last two have the same step.
  RowsKernel multiply_add;
  // inputs[0], of bools, chooses between the other two, whose elements have this size.
  RowsKernel (*select)(int64_t element_bytes);

  template <Isa isa>
  static const ElementwiseKernels& compiled();
};

}  // namespace foveal::cpu
