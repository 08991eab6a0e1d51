#include "cpu/kernels/pad.hpp"

#include <hwy/cache_control.h>

#include "cpu/kernels/simd.hpp"

namespace foveal::cpu {

namespace {

constexpr int64_t line = 64;
constexpr hn::ScalableTag<uint8_t> bytes;

template <bool Streams>
HWY_INLINE void move_line(const std::byte* from, std::byte* to) {
  FOVEAL_UNROLL
  for (int64_t i = 0; i < line; i += lanes * 4) {
    const auto v = hn::LoadU(bytes, reinterpret_cast<const uint8_t*>(from + i));
    if constexpr (Streams) {
      hn::Stream(v, bytes, reinterpret_cast<uint8_t*>(to + i));
    } else {
      hn::StoreU(v, bytes, reinterpret_cast<uint8_t*>(to + i));
    }
  }
}

int64_t place_in_line(const std::byte* address) {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(address) % line);
}

template <int64_t Size>
HWY_INLINE std::byte* write_border(const BorderedRows& rows, const std::byte* x, int64_t begin,
                                   int64_t end, std::byte* to) {
  for (int64_t i = begin; i < end; ++i, to += Size) {
    std::memcpy(to, rows.sources != nullptr ? x + rows.sources[i] * Size : rows.value, Size);
  }
  return to;
}

template <int64_t Size>
void write_rows(const BorderedRows rows) {
  const int64_t count = rows.width * Size;
  for (int64_t row = 0; row < rows.rows; ++row) {
    const std::byte* x = rows.x + row * rows.x_stride;
    std::byte* out = write_border<Size>(rows, x, 0, rows.before, rows.out + row * rows.out_stride);
    move_line<false>(x, out);
    for (int64_t i = line - place_in_line(out); i + line < count; i += line) {
      move_line<false>(x + i, out + i);
    }
    move_line<false>(x + count - line, out + count - line);
    write_border<Size>(rows, x, rows.before, rows.before + rows.after, out + count);
  }
}

// Only whole lines can be streamed. Those that hold a border, or parts of two rows, are put
// together in a small buffer first.
template <int64_t Size>
void stream_rows(const BorderedRows rows) {
  alignas(line) std::byte buffer[4 * line + 2 * BorderedRows::max_border * Size];
  std::byte* const seam = buffer + line;
  const int64_t count = rows.width * Size;
  // The output starts `skipped` bytes into its first line, and those are not ours to write.
  int64_t skipped = place_in_line(rows.out);
  int64_t written = -skipped;
  std::byte* next = seam + skipped;
  for (int64_t row = 0; row < rows.rows; ++row) {
    const std::byte* x = rows.x + row * rows.x_stride;
    next = write_border<Size>(rows, x, 0, rows.before, next);
    move_line<false>(x, next);
    int64_t i = line - place_in_line(next);
    for (const std::byte* ready = seam; ready < next + i; ready += line, written += line) {
      if (skipped == 0) {
        move_line<true>(ready, rows.out + written);
      } else {
        std::memcpy(rows.out, ready + skipped, line - skipped);
        skipped = 0;
      }
    }
    for (; i + line <= count; i += line, written += line) {
      move_line<true>(x + i, rows.out + written);
    }
    next = seam + (count - i);
    move_line<false>(x + count - line, next - line);
    next = write_border<Size>(rows, x, rows.before, rows.before + rows.after, next);
  }
  std::memcpy(rows.out + written, seam, next - seam);
  hwy::FlushStream();
}

template <int64_t Size>
void pad_rows_of(const BorderedRows& rows) {
  (rows.streams ? stream_rows<Size> : write_rows<Size>)(rows);
}

void pad_rows(const BorderedRows& rows, int64_t size) {
  (size == 1    ? pad_rows_of<1>
   : size == 2  ? pad_rows_of<2>
   : size == 3  ? pad_rows_of<3>
   : size == 4  ? pad_rows_of<4>
   : size == 6  ? pad_rows_of<6>
   : size == 8  ? pad_rows_of<8>
   : size == 12 ? pad_rows_of<12>
                : pad_rows_of<16>)(rows);
}

constexpr PadKernels table = {pad_rows};

}  // namespace

template <Isa isa>
const PadKernels& PadKernels::compiled() {
  return table;
}
template const PadKernels& PadKernels::compiled<this_isa>();

}  // namespace foveal::cpu
