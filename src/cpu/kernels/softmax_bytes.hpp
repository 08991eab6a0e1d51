#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// Bytes that count as unsigned once they are flipped, and the lists of their SoftmaxTable.
struct ByteRow {
  const uint8_t* x;
  int64_t length;
  uint8_t flip;
  const float* low_factors;
  const float* high_factors;
  const float* exponentials;
  // Null, unless it is a log-softmax.
  const float* exponents;
};

struct RowSum {
  int32_t peak;
  // Of the table's powers.
  uint64_t sum;
};

struct ByteSoftmaxKernels {
  RowSum (*sum)(const ByteRow&);
  // Writes each term × factor + offset, and up to a vector more.
  void (*write)(const ByteRow&, int32_t peak, float factor, float offset, float* out);

  template <Isa isa>
  static const ByteSoftmaxKernels& compiled();
};

}  // namespace foveal::cpu
