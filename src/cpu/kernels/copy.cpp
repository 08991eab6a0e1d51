#include "cpu/kernels/copy.hpp"

#include "cpu/kernels/load_once.hpp"

namespace foveal::cpu {

namespace {

constexpr int64_t vector_bytes = lanes * 4;

// For counts from Size to 2·Size, as two moves that may overlap.
template <int64_t Size>
HWY_INLINE void copy_ends(const std::byte* from, std::byte* to, int64_t count) {
  if constexpr (Size > 1) {
    if (count < Size) return copy_ends<Size / 2>(from, to, count);
  }
  std::memcpy(to, from, Size);
  std::memcpy(to + count - Size, from + count - Size, Size);
}

HWY_INLINE void copy_vector(const std::byte* from, std::byte* to) {
  hn::StoreU(hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(from)), bytes,
             reinterpret_cast<uint8_t*>(to));
}

void copy_rows(const Plane plane, int64_t size) {
  const int64_t count = plane.columns * size;
  for (int64_t row = 0; row < plane.rows; ++row) {
    const std::byte* from = plane.from + row * plane.from_row * size;
    std::byte* to = plane.to + row * plane.to_row * size;
    if (count < vector_bytes) {
      copy_ends<vector_bytes / 2>(from, to, count);
      continue;
    }
    // Between the two ends, the stores are aligned: one that straddles cache lines costs double.
    copy_vector(from, to);
    int64_t i = vector_bytes - static_cast<int64_t>(reinterpret_cast<uintptr_t>(to) % vector_bytes);
    for (; i + vector_bytes < count; i += vector_bytes) copy_vector(from + i, to + i);
    copy_vector(from + count - vector_bytes, to + count - vector_bytes);
  }
}

// A constant step lets the compiler vectorise fills and reversals.
template <int64_t Size, class FromStep, class ToStep>
void copy_stepping(const Plane plane, FromStep from_step, ToStep to_step) {
  for (int64_t row = 0; row < plane.rows; ++row) {
    const std::byte* HWY_RESTRICT from = plane.from + row * plane.from_row * Size;
    std::byte* HWY_RESTRICT to = plane.to + row * plane.to_row * Size;
    for (int64_t i = 0; i < plane.columns; ++i) {
      std::memcpy(to + i * to_step * Size, from + i * from_step * Size, Size);
    }
  }
}

template <int64_t Step>
constexpr std::integral_constant<int64_t, Step> step;

template <int64_t Size>
void copy_elements(const Plane& plane) {
  if (plane.to_column == 1 && plane.columns >= 8) {
    if (plane.from_column == 0) return copy_stepping<Size>(plane, step<0>, step<1>);
    if (plane.from_column == -1) return copy_stepping<Size>(plane, step<-1>, step<1>);
  }
  copy_stepping<Size>(plane, plane.from_column, plane.to_column);
}

// In the following, `from` is `rows` × `columns`, and `to` becomes its transpose.
struct Transposition {
  const float* from;
  int64_t from_stride;
  float* to;
  int64_t to_stride;
  int64_t rows;
  int64_t columns;
};

template <class Rows, class Columns>
HWY_INLINE void transpose_square(const Transposition& t, int64_t row, Rows rows, int64_t column,
                                 Columns columns) {
  Floats v[lanes];
  FOVEAL_UNROLL
  for (int64_t i = 0; i < lanes; ++i) {
    v[i] = i < rows ? load_once(t.from + (row + i) * t.from_stride + column, columns) : zeros();
  }
  transpose(v);
  FOVEAL_UNROLL
  for (int64_t i = 0; i < lanes; ++i) {
    if (i < columns) store(v[i], t.to + (column + i) * t.to_stride + row, rows);
  }
}

template <int Count>
void split_interleaved(const Transposition t) {
  for (int64_t next = 0; next < t.rows; next += lanes) {
    const int64_t row = lesser(next, t.rows - lanes);
    Floats v[4];
    if constexpr (Count == 2) hn::LoadInterleaved2(floats, t.from + row * 2, v[0], v[1]);
    if constexpr (Count == 3) hn::LoadInterleaved3(floats, t.from + row * 3, v[0], v[1], v[2]);
    if constexpr (Count == 4) {
      hn::LoadInterleaved4(floats, t.from + row * 4, v[0], v[1], v[2], v[3]);
    }
    FOVEAL_UNROLL
    for (int i = 0; i < Count; ++i) store(v[i], t.to + i * t.to_stride + row);
  }
}

template <int Count>
void interleave(const Transposition t) {
  for (int64_t next = 0; next < t.columns; next += lanes) {
    const int64_t column = lesser(next, t.columns - lanes);
    const auto row = [&](int i) FOVEAL_INLINE { return load(t.from + i * t.from_stride + column); };
    if constexpr (Count == 2) hn::StoreInterleaved2(row(0), row(1), floats, t.to + column * 2);
    if constexpr (Count == 3) {
      hn::StoreInterleaved3(row(0), row(1), row(2), floats, t.to + column * 3);
    }
    if constexpr (Count == 4) {
      hn::StoreInterleaved4(row(0), row(1), row(2), row(3), floats, t.to + column * 4);
    }
  }
}

void transpose_plane(const Transposition t) {
  if (t.from_stride == t.columns && t.rows >= lanes) {
    if (t.columns == 2) return split_interleaved<2>(t);
    if (t.columns == 3) return split_interleaved<3>(t);
    if (t.columns == 4) return split_interleaved<4>(t);
  }
  if (t.to_stride == t.rows && t.columns >= lanes) {
    if (t.rows == 2) return interleave<2>(t);
    if (t.rows == 3) return interleave<3>(t);
    if (t.rows == 4) return interleave<4>(t);
  }
  for_each_vector(t.columns, [&](int64_t column, auto columns) FOVEAL_INLINE {
    for_each_vector(t.rows, [&](int64_t row, auto rows)
                                FOVEAL_INLINE { transpose_square(t, row, rows, column, columns); });
  });
}

// Two runs of 16 elements or more, as in a channel shuffle.
template <class T>
void zip(const Plane& plane) {
  const hn::CappedTag<T, 16> tag;
  constexpr int64_t step = hn::MaxLanes(decltype(tag)());
  const T* from = reinterpret_cast<const T*>(plane.from);
  for (int64_t next = 0; next < plane.rows; next += step) {
    const int64_t i = lesser(next, plane.rows - step);
    hn::StoreInterleaved2(hn::LoadU(tag, from + i), hn::LoadU(tag, from + plane.from_column + i),
                          tag, reinterpret_cast<T*>(plane.to) + 2 * i);
  }
}

constexpr int64_t magnitude(int64_t stride) { return stride < 0 ? -stride : stride; }

void copy_plane(const Plane& given, int64_t size) {
  if (given.rows <= 0 || given.columns <= 0) return;
  // The destination is written along its rows.
  const bool turn = given.columns == 1 ||
                    (given.rows > 1 && magnitude(given.to_row) < magnitude(given.to_column));
  const Plane plane = turn ? Plane{given.columns,  given.rows, given.from,      given.from_column,
                                   given.from_row, given.to,   given.to_column, given.to_row}
                           : given;
  if (plane.to_column == 1 && plane.from_column == 1) return copy_rows(plane, size);
  if (size == 4 && plane.to_column == 1 && plane.from_row == 1 && plane.from_column != 0 &&
      plane.rows > 1) {
    return transpose_plane({reinterpret_cast<const float*>(plane.from), plane.from_column,
                            reinterpret_cast<float*>(plane.to), plane.to_row, plane.columns,
                            plane.rows});
  }
  if (size <= 2 && plane.columns == 2 && plane.to_column == 1 && plane.to_row == 2 &&
      plane.from_row == 1 && plane.rows >= 16) {
    return size == 1 ? zip<uint8_t>(plane) : zip<uint16_t>(plane);
  }
  if (size == 1) return copy_elements<1>(plane);
  if (size == 2) return copy_elements<2>(plane);
  if (size == 4) return copy_elements<4>(plane);
  if (size == 8) return copy_elements<8>(plane);
  for (int64_t row = 0; row < plane.rows; ++row) {
    copy_rows({plane.columns, 1, plane.from + row * plane.from_row * size, plane.from_column, 1,
               plane.to + row * plane.to_row * size, plane.to_column, 1},
              size);
  }
}

constexpr CopyKernels table = {copy_plane};

}  // namespace

template <Isa isa>
const CopyKernels& CopyKernels::compiled() {
  return table;
}
template const CopyKernels& CopyKernels::compiled<this_isa>();

}  // namespace foveal::cpu
