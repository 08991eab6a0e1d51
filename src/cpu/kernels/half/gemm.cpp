#include "cpu/kernels/half/gemm.hpp"

#include "cpu/kernels/by_lane.hpp"
#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {
namespace {

constexpr int vectors = half_panel_width / 8;
constexpr int half_tile_rows = 7;

HWY_INLINE float16x8_t load_halves(const uint16_t* from) {
  return vreinterpretq_f16_u16(vld1q_u16(from));
}

template <int Rows>
HWY_INLINE void multiply_tile(const HalfBlock& block, int64_t row) {
  float16x8_t sums[Rows][vectors];
  const uint16_t* rows[Rows];
  FOVEAL_UNROLL
  for (int r = 0; r < Rows; ++r) {
    rows[r] = block.a + block.row_offsets[row + r];
    FOVEAL_UNROLL
    for (int v = 0; v < vectors; ++v) sums[r][v] = load_halves(block.b + 8 * v);
  }
  const uint16_t* b = block.b + half_panel_width;
  float16x8_t a[Rows];
  const auto weights_at = [&](int i) FOVEAL_INLINE { return load_halves(b + 8 * i); };
  const auto add = [&](auto lane, int v, float16x8_t weights) FOVEAL_INLINE {
    FOVEAL_UNROLL
    for (int r = 0; r < Rows; ++r) {
      asm("fmla %0.8h, %1.8h, %2.h[%3]"
          : "+w"(sums[r][v])
          : "w"(weights), "x"(a[r]), "i"(lane.value));
    }
  };
  for (const GemmSegment* segment = block.segments; segment != block.segments + block.segment_count;
       ++segment) {
    int64_t k = segment->offset;
    const int64_t end = k + segment->length;
    for (; k + 8 <= end; k += 8) {
      FOVEAL_UNROLL
      for (int r = 0; r < Rows; ++r) a[r] = load_halves(rows[r] + k);
      stream_weights<8, vectors>(weights_at, add);
      b += 8 * half_panel_width;
    }
#pragma GCC unroll 1
    for (; k < end; ++k) {
      FOVEAL_UNROLL
      for (int r = 0; r < Rows; ++r) a[r] = vreinterpretq_f16_u16(vld1q_dup_u16(rows[r] + k));
      stream_weights<1, vectors>(weights_at, add);
      b += half_panel_width;
    }
  }

  const float16x8_t low = vdupq_n_f16(static_cast<float16_t>(block.low));
  const float16x8_t high = vdupq_n_f16(static_cast<float16_t>(block.high));
  const auto finish = [&](auto columns) FOVEAL_INLINE {
    FOVEAL_UNROLL
    for (int i = 0; i < Rows * vectors; ++i) {
      const int64_t line = row + i / vectors;
      const int64_t column = i % vectors * 8;
      float16x8_t sum = sums[i / vectors][i % vectors];
      if (block.addend != nullptr) {
        sum += vreinterpretq_f16_u16(
            get(words, block.addend + line * block.addend_stride + column, columns - column).raw);
      }
      put(Words(vreinterpretq_u16_f16(vminq_f16(vmaxq_f16(sum, low), high))), words,
          block.out + line * block.out_stride + column, columns - column);
    }
  };
  block.columns == half_panel_width ? finish(Plenty{}) : finish(block.columns);
}

template <int Rows>
__attribute__((noinline)) void multiply_rows(const HalfBlock& given, int64_t row) {
  const HalfBlock block = given;
  for (; row + Rows <= block.rows; row += Rows) multiply_tile<Rows>(block, row);
  if constexpr (Rows > 1) multiply_rows<Rows / 2>(given, row);
}

}  // namespace

void multiply_halves(const HalfBlock& block) { multiply_rows<half_tile_rows>(block, 0); }

}  // namespace foveal::cpu
