#pragma once

// Copies whose source is contiguous down its columns, and whose destination along its rows. Each
// returns whether it has served.

#include "cpu/kernels/interleaved.hpp"
#include "cpu/kernels/load_once.hpp"

namespace foveal::cpu {
namespace {

// A Plane in bytes, whose places have `size` of them.
struct Move {
  int64_t rows;
  int64_t columns;
  const uint8_t* from;
  int64_t from_row;
  int64_t from_column;
  uint8_t* to;
  int64_t to_row;
  int64_t to_column;
  int64_t size;

  Move turned() const {
    return {columns, rows, from, from_column, from_row, to, to_column, to_row, size};
  }
  // The same copy, from the last row to the first.
  Move upside_down() const {
    return {rows,      columns,     from + (rows - 1) * from_row,
            -from_row, from_column, to + (rows - 1) * to_row,
            -to_row,   to_column,   size};
  }
};

template <class V>
HWY_INLINE V reversed(V v) {
  const hn::DFromV<V> tag;
  if constexpr (sizeof(hn::TFromD<hn::DFromV<V>>) >= 4) {
    return hn::Reverse(tag, v);
  } else {
    // Whole words of 32 bits change places, and then their parts.
    constexpr int32_t order = sizeof(hn::TFromD<hn::DFromV<V>>) == 1 ? 0x00010203 : 0x01000302;
    const Ints within = hn::And(hn::Iota(ints, 0), hn::Set(ints, 3)) * hn::Set(ints, 0x04040404);
    return hn::BitCast(tag, hn::TableLookupBytes(hn::Reverse(ints, hn::BitCast(ints, v)),
                                                 within + hn::Set(ints, order)));
  }
}

template <class T, int Count>
void planes_to_pixels(const Move move) {
  cover<lanes_for<T>>(move.rows, [&](int64_t i, auto /*whole*/) FOVEAL_INLINE {
    const auto plane = [&](int c) FOVEAL_INLINE {
      return get(Tag<T>(),
                 reinterpret_cast<const T*>(move.from + c % Count * move.from_column) + i);
    };
    put_pixels<Count>(quad_of(plane), reinterpret_cast<T*>(move.to) + i * Count, Plenty{});
  });
}

template <class T, int Count>
void pixels_to_planes(const Move move) {
  cover<lanes_for<T>>(move.columns, [&](int64_t i, auto /*whole*/) FOVEAL_INLINE {
    const auto q = get_pixels<Count>(reinterpret_cast<const T*>(move.from) + i * Count, Plenty{});
    FOVEAL_UNROLL
    for (int c = 0; c < Count; ++c) {
      put(q.v[c], Tag<T>(), reinterpret_cast<T*>(move.to + c * move.to_row) + i);
    }
  });
}

// Between planes and pixels of two to four channels.
template <class T>
bool interleave_few(const Move& move) {
  static constexpr void (*merges[])(Move) = {planes_to_pixels<T, 2>, planes_to_pixels<T, 3>,
                                             planes_to_pixels<T, 4>};
  static constexpr void (*splits[])(Move) = {pixels_to_planes<T, 2>, pixels_to_planes<T, 3>,
                                             pixels_to_planes<T, 4>};
  const auto is_few = [](int64_t count) { return count >= 2 && count <= 4; };
  if (move.from_row == move.size && is_few(move.columns) && move.rows >= lanes_for<T> &&
      move.to_row == move.columns * move.size) {
    return merges[move.columns - 2](move), true;
  }
  if (is_few(move.rows) && move.columns >= lanes_for<T> &&
      move.from_column == move.rows * move.size) {
    return splits[move.rows - 2](move.from_row > 0 ? move : move.upside_down()), true;
  }
  return false;
}

template <class Rows, class Columns>
HWY_INLINE void transpose_square(const Move& move, int64_t row, Rows rows, int64_t column,
                                 Columns columns) {
  Floats v[lanes];
  FOVEAL_UNROLL
  for (int64_t i = 0; i < lanes; ++i) {
    const auto* from = reinterpret_cast<const float*>(move.from + (column + i) * move.from_column);
    v[i] = i < columns ? load_once(from + row, rows) : zeros();
  }
  transpose(v);
  FOVEAL_UNROLL
  for (int64_t i = 0; i < lanes; ++i) {
    auto* to = reinterpret_cast<float*>(move.to + (row + i) * move.to_row);
    if (i < rows) store(v[i], to + column, columns);
  }
}

// In squares of 16 bytes a side. The last ones overlap those before.
template <class T>
void transpose_blocks(const Move move) {
  constexpr hn::Full128<T> tag;
  constexpr int64_t side = 16 / sizeof(T);
  for (int64_t next_row = 0; next_row < move.rows; next_row += side) {
    const int64_t row = lesser(next_row, move.rows - side);
    for (int64_t next_column = 0; next_column < move.columns; next_column += side) {
      const int64_t column = lesser(next_column, move.columns - side);
      hn::Vec<decltype(tag)> v[side];
      FOVEAL_UNROLL
      for (int64_t i = 0; i < side; ++i) {
        v[i] = hn::LoadU(
            tag, reinterpret_cast<const T*>(move.from + (column + i) * move.from_column) + row);
      }
      FOVEAL_UNROLL
      for (int64_t round = 1; round < side; round *= 2) {
        hn::Vec<decltype(tag)> mixed[side];
        FOVEAL_UNROLL
        for (int64_t i = 0; i < side / 2; ++i) {
          mixed[2 * i] = hn::InterleaveLower(tag, v[i], v[i + side / 2]);
          mixed[2 * i + 1] = hn::InterleaveUpper(tag, v[i], v[i + side / 2]);
        }
        FOVEAL_UNROLL
        for (int64_t i = 0; i < side; ++i) v[i] = mixed[i];
      }
      FOVEAL_UNROLL
      for (int64_t i = 0; i < side; ++i) {
        hn::StoreU(v[i], tag, reinterpret_cast<T*>(move.to + (row + i) * move.to_row) + column);
      }
    }
  }
}

template <class T>
bool transpose_plane(const Move& given) {
  const Move move = given.from_row > 0 ? given : given.upside_down();
  // A pixel of four bytes need not lie where a float could.
  const auto misfit = (reinterpret_cast<uintptr_t>(move.from) | move.from_column |
                       reinterpret_cast<uintptr_t>(move.to) | move.to_row) %
                      sizeof(T);
  if (sizeof(T) == 4 && misfit == 0 && move.rows > 1) {
    for_each_vector(move.rows, [&](int64_t row, auto rows) FOVEAL_INLINE {
      for_each_vector(move.columns, [&](int64_t column, auto columns) FOVEAL_INLINE {
        transpose_square(move, row, rows, column, columns);
      });
    });
    return true;
  }
  if (lesser(move.rows, move.columns) * move.size < 16) return false;
  return transpose_blocks<T>(move), true;
}

}  // namespace
}  // namespace foveal::cpu
