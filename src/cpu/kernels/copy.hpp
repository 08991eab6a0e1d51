#pragma once

#include <cstddef>

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// A rectangle of elements to move. The strides count elements and may be 0 or negative.
struct Plane {
  int64_t rows;
  int64_t columns;
  const std::byte* from;
  int64_t from_row;
  int64_t from_column;
  std::byte* to;
  int64_t to_row;
  int64_t to_column;
  // The contiguous elements at each place, such as a pixel's channels.
  int64_t depth = 1;
};

struct CopyKernels {
  // Copies rows with vectors, transposes in registers, or fills, as the strides allow.
  void (*copy_plane)(const Plane&, int64_t element_bytes);

  template <Isa isa>
  static const CopyKernels& compiled();
};

}  // namespace foveal::cpu
