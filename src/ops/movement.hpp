#pragma once

#include "foveal/ops/elementwise.hpp"
#include "foveal/ops/movement.hpp"

namespace foveal::ops {

// The indices that a slice takes along one axis.
struct SliceRange {
  int64_t start = 0;
  int64_t step = 1;
  int64_t count = 0;
};

std::array<SliceRange, max_rank> slice_ranges(const Slice& op, const Shape& shape);
Dims transpose_order(const Transpose& op, int rank);

// Counts a negative index from the end. Throws if it is out of range.
[[noreturn]] void refuse_index(int64_t index, int64_t size);
inline int64_t resolve_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) refuse_index(index, size);
  return index < 0 ? index + size : index;
}

// Of any kind but `replace`.
BinaryKind combination_of(ScatterKind kind);

}  // namespace foveal::ops
