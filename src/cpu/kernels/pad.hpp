#pragma once

#include <cstddef>

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// Contiguous rows of at least a cache line, each with a short border on both sides. Strides count
// bytes.
struct BorderedRows {
  static constexpr int64_t max_border = 32;
  static constexpr int64_t min_row_bytes = 64;

  int64_t rows;
  int64_t width;
  const std::byte* x;
  int64_t x_stride;
  std::byte* out;
  int64_t out_stride;
  int64_t before;
  int64_t after;
  // The column that each element of the two borders repeats. If this is null, all are `value`.
  const int64_t* sources;
  const std::byte* value;
  // Whether to write past the caches, which saves reading the output first. Its rows must then
  // follow each other without gaps.
  bool streams;
};

struct PadKernels {
  // An element may be a pixel: it has 1, 2, 3, 4, 6, 8, 12 or 16 bytes.
  void (*pad_rows)(const BorderedRows&, int64_t element_bytes);

  template <Isa isa>
  static const PadKernels& compiled();
};

}  // namespace foveal::cpu
