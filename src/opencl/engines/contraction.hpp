// Convolutions and matrix products as one implicit GEMM. Its rows are the output's pixels, its
// columns the filters, and its depth each tap's channels. The weights are packed, and x is read
// where it lies.
#pragma once

#include "opencl/engines/epilogue.hpp"

namespace foveal::opencl {

// Matrices of one shape, whose axes are F, C, D, H, W.
struct Filters {
  Array first;
  // In elements from the first.
  std::vector<int64_t> starts = {0};
};

// Packs the filters that `select` finds in an input, once if that is a constant. The key tells
// what it selects.
Array packed_weights(Recorder& recorder, size_t input, const std::string& key, DataType type,
                     FunctionRef<Filters(const Array&)> select);

struct Contraction {
  // As Batch in kernels/product.cl: where each of several products of this shape starts.
  struct Batch {
    int64_t x = 0;
    int64_t out = 0;
    int64_t residual = 0;
    int64_t addend = 0;
    int64_t matrix = 0;
    int64_t channel = 0;
  };

  // The four maps have the axes N, C, D, H, W, and one type unless they are integers. The addend is
  // multiplied by beta.
  Array x;
  Array weights;
  Array out;
  Array residual = {};
  Array addend = {};
  // By default one pixel, for maps of one row.
  ops::SlidingWindow window = {};
  Epilogue epilogue = {};
  std::vector<Batch> batches = {{}};
};

void contract(Recorder& recorder, Contraction work);

// A matrix as a map of one row.
inline Array as_row_of_pixels(const Array& matrix) {
  if (!matrix.present()) return {};
  return matrix.with_axes({1, matrix.shape.back(), 1, 1, matrix.shape.end()[-2]},
                          {0, matrix.strides.back(), 0, 0, matrix.strides.end()[-2]});
}

}  // namespace foveal::opencl
