#pragma once

// A scheme gives Winograd's transforms along one axis. These apply them to squares.

#include "cpu/kernels/halves.hpp"
#include "cpu/kernels/winograd.hpp"

namespace foveal::cpu {
namespace {

// The two halves of a square's transform: from `read(row, column)`, and to
// `write(row, column, value)`.
template <class Scheme, class V, int From, int To, class Read>
HWY_INLINE void transform_rows(const Read& read, V (&half_done)[From][To]) {
  FOVEAL_UNROLL
  for (int i = 0; i < From; ++i) {
    V row[From];
    FOVEAL_UNROLL
    for (int j = 0; j < From; ++j) row[j] = read(i, j);
    Scheme::transform(row, half_done[i]);
  }
}

template <class Scheme, class V, int From, int To, class Write>
HWY_INLINE void transform_columns(const V (&half_done)[From][To], const Write& write) {
  FOVEAL_UNROLL
  for (int j = 0; j < To; ++j) {
    V column[From];
    V result[To];
    FOVEAL_UNROLL
    for (int i = 0; i < From; ++i) column[i] = half_done[i][j];
    Scheme::transform(column, result);
    FOVEAL_UNROLL
    for (int i = 0; i < To; ++i) write(i, j, result[i]);
  }
}

template <class Scheme, int From, int To, class Read, class Write>
HWY_INLINE void transform_square(const Read& read, const Write& write) {
  decltype(read(0, 0)) half_done[From][To];
  transform_rows<Scheme>(read, half_done);
  transform_columns<Scheme>(half_done, write);
}

HWY_INLINE bool holds(const Patch& patch, int64_t i, int64_t j) {
  return static_cast<uint64_t>(patch.top + i) < static_cast<uint64_t>(patch.height) &&
         static_cast<uint64_t>(patch.left + j) < static_cast<uint64_t>(patch.width);
}

template <class T>
HWY_INLINE T* pixel(const Patch& patch, int64_t i, int64_t j) {
  return reinterpret_cast<T*>(patch.image) +
         ((patch.top + i) * patch.row_stride + (patch.left + j) * patch.pixel_stride);
}

}  // namespace
}  // namespace foveal::cpu
