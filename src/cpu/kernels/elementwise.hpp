#pragma once

#include "cpu/kernels/isa.hpp"
#include "foveal/ops/elementwise.hpp"

namespace foveal::cpu {

// Rows of contiguous floats. `out` may be `x`.
template <class T>
struct UnaryRowsOf {
  int64_t rows;
  int64_t columns;
  const T* x;
  int64_t x_stride;
  T* out;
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

using UnaryRows = UnaryRowsOf<float>;
template <class T>
using UnaryKernelOf = void (*)(const UnaryRowsOf<T>&);
using UnaryKernel = UnaryKernelOf<float>;
using RowsKernel = void (*)(const ElementRows&);

struct ElementwiseKernels {
  UnaryKernel (*unary)(UnaryKind);
  // Comparisons write bools.
  RowsKernel (*binary)(BinaryKind);
  // The same two for f64.
  UnaryKernelOf<double> (*unary_f64)(UnaryKind);
  RowsKernel (*binary_f64)(BinaryKind);
  // inputs[0] × inputs[1] + inputs[2], where the last two have the same step.
  RowsKernel multiply_add;
  // inputs[0], of bools, chooses between the other two, whose elements have this size.
  RowsKernel (*select)(int64_t element_bytes);

  template <Isa isa>
  static const ElementwiseKernels& compiled();
};

}  // namespace foveal::cpu
