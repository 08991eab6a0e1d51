#pragma once

// The inner loops of byte products on the three generations of NEON. Each adds one segment of some
// rows times a panel to the sums, and wants the panel's bytes in its own order, which `arrange`
// makes.
//
//   Armv8.0  Both sides are widened to 16 bits, for a widening multiply-add by lane.
//   sdot     Takes signed bytes alone, so the rows' top bits are flipped. Sums are of a − 128.
//   i8mm     Multiplies 2 rows by 2 columns over 8 of depth. Its sums are such squares until the
//   end.

#include "cpu/kernels/by_lane.hpp"
#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {
namespace {

HWY_INLINE uint8x16_t four_of(const uint8_t* row) {
  uint32_t four = 0;
  std::memcpy(&four, row, sizeof four);
  return vreinterpretq_u8_u32(vdupq_n_u32(four));
}

#if defined(__ARM_FEATURE_MATMUL_INT8)

constexpr int neon_tile_rows = 6;

// Each two fours of a column come together. A last one alone stays as it is.
void arrange(int8_t* run, int64_t fours, int64_t vectors) {
  auto* first = reinterpret_cast<int32_t*>(run);
  for (; fours >= 2; fours -= 2, first += 8 * vectors) {
    for (int64_t v = 0; v < vectors; ++v) {
      const int32x4_t early = vld1q_s32(first + 4 * v);
      const int32x4_t late = vld1q_s32(first + 4 * (vectors + v));
      vst1q_s32(first + 4 * v, vzip1q_s32(early, late));
      vst1q_s32(first + 4 * (vectors + v), vzip2q_s32(early, late));
    }
  }
}

template <int Rows, int Vectors>
class NeonSums {
 public:
  HWY_INLINE explicit NeonSums(const int32_t* bias) {
    FOVEAL_UNROLL
    for (int i = 0; i < 2 * Vectors; ++i) {
      const int32x2_t two = vld1_s32(bias + 2 * i);
      FOVEAL_UNROLL
      for (int p = 0; p < pairs; ++p) squares_[p][i] = vcombine_s32(two, two);
    }
  }

  HWY_INLINE void add(const uint8_t* const (&rows)[Rows], int64_t k, int64_t fours,
                      const int8_t*& b, const auto& prefetch) {
    const auto step = [&](const auto& pair_of_rows, const auto& pair_of_columns) FOVEAL_INLINE {
      uint8x16_t a[pairs];
      FOVEAL_UNROLL
      for (int p = 0; p < pairs; ++p) {
        a[p] = pair_of_rows(rows[2 * p] + k, rows[lesser(2 * p + 1, Rows - 1)] + k);
      }
      FOVEAL_UNROLL
      for (int i = 0; i < 2 * Vectors; ++i) {
        const int8x16_t weights = pair_of_columns(i / 2, i % 2);
        FOVEAL_UNROLL
        for (int p = 0; p < pairs; ++p) {
          asm("usmmla %0.4s, %1.16b, %2.16b" : "+w"(squares_[p][i]) : "w"(a[p]), "w"(weights));
        }
      }
    };
    for (const int64_t end = k + fours / 2 * 8; k != end; k += 8, b += 32 * Vectors) {
      prefetch(2);
      step([](const uint8_t* upper, const uint8_t* lower)
               FOVEAL_INLINE { return vcombine_u8(vld1_u8(upper), vld1_u8(lower)); },
           [&](int v, int half) FOVEAL_INLINE { return vld1q_s8(b + 16 * (half * Vectors + v)); });
    }
    if (fours % 2 == 0) return;
    step(
        [](const uint8_t* upper, const uint8_t* lower) FOVEAL_INLINE {
          return vcombine_u8(vget_low_u8(four_of(upper)), vget_low_u8(four_of(lower)));
        },
        [&](int v, int half) FOVEAL_INLINE {
          return vreinterpretq_s8_u64(
              vmovl_u32(vreinterpret_u32_s8(vld1_s8(b + 16 * v + 8 * half))));
        });
    b += 16 * Vectors;
  }

  HWY_INLINE Ints at(int row, int v) const {
    const int64x2_t left = vreinterpretq_s64_s32(squares_[row / 2][2 * v]);
    const int64x2_t right = vreinterpretq_s64_s32(squares_[row / 2][2 * v + 1]);
    return Ints(
        vreinterpretq_s32_s64(row % 2 == 0 ? vzip1q_s64(left, right) : vzip2q_s64(left, right)));
  }

 private:
  static constexpr int pairs = (Rows + 1) / 2;

  int32x4_t squares_[pairs][2 * Vectors];
};

#else

#if defined(__ARM_FEATURE_DOTPROD)

constexpr int neon_tile_rows = 5;
constexpr void (*arrange)(int8_t*, int64_t, int64_t) = nullptr;

// Fours that are read from a row at once.
constexpr int row_fours = 4;
using RowBytes = int8x16_t;

HWY_INLINE RowBytes row_bytes(uint8x16_t stored) {
  return vreinterpretq_s8_u8(veorq_u8(stored, vdupq_n_u8(128)));
}
HWY_INLINE RowBytes load_row(const uint8_t* row) { return row_bytes(vld1q_u8(row)); }

template <int Four, int Rows, int Vectors>
HWY_INLINE void add_four(int32x4_t (&sums)[Rows][Vectors], int v, const RowBytes (&a)[Rows],
                         int8x16_t weights) {
  FOVEAL_UNROLL
  for (int r = 0; r < Rows; ++r) {
    asm("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sums[r][v]) : "w"(weights), "w"(a[r]), "i"(Four));
  }
}

#else

constexpr int neon_tile_rows = 5;

// Within a vector, the four columns of each place in the depth come together.
void arrange(int8_t* run, int64_t fours, int64_t vectors) {
  const uint8x16_t order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  for (int8_t* end = run + 16 * fours * vectors; run != end; run += 16) {
    vst1q_s8(run, vqtbl1q_s8(vld1q_s8(run), order));
  }
}

constexpr int row_fours = 2;
using RowBytes = int16x8_t;

HWY_INLINE RowBytes row_bytes(uint8x16_t stored) {
  return vreinterpretq_s16_u16(vmovl_u8(vget_low_u8(stored)));
}
HWY_INLINE RowBytes load_row(const uint8_t* row) {
  return vreinterpretq_s16_u16(vmovl_u8(vld1_u8(row)));
}

template <int Four, int Rows, int Vectors>
HWY_INLINE void add_four(int32x4_t (&sums)[Rows][Vectors], int v, const RowBytes (&a)[Rows],
                         int8x16_t weights) {
  const int16x8_t wide[] = {vmovl_s8(vget_low_s8(weights)), vmovl_high_s8(weights)};
  for_each_lane<4>([&](auto k) FOVEAL_INLINE {
    FOVEAL_UNROLL
    for (int r = 0; r < Rows; ++r) {
      if constexpr (k % 2 == 0) {
        asm("smlal %0.4s, %1.4h, %2.h[%3]"
            : "+w"(sums[r][v])
            : "w"(wide[k / 2]), "x"(a[r]), "i"(4 * Four + k.value));
      } else {
        asm("smlal2 %0.4s, %1.8h, %2.h[%3]"
            : "+w"(sums[r][v])
            : "w"(wide[k / 2]), "x"(a[r]), "i"(4 * Four + k.value));
      }
    }
  });
}

#endif

template <int Rows, int Vectors>
class NeonSums {
 public:
  HWY_INLINE explicit NeonSums(const int32_t* bias) {
    FOVEAL_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) {
      sums_[i / Vectors][i % Vectors] = vld1q_s32(bias + i % Vectors * 4);
    }
  }

  HWY_INLINE void add(const uint8_t* const (&rows)[Rows], int64_t k, int64_t fours,
                      const int8_t*& b, const auto& prefetch) {
    RowBytes a[Rows];
    const auto weights_at = [&](int i) FOVEAL_INLINE { return vld1q_s8(b + 16 * i); };
    const auto step = [&](auto four, int v, int8x16_t weights)
                          FOVEAL_INLINE { add_four<four>(sums_, v, a, weights); };
    const int64_t end = k + 4 * fours;
    for (; k + 4 * row_fours <= end; k += 4 * row_fours) {
      prefetch(row_fours);
      FOVEAL_UNROLL
      for (int r = 0; r < Rows; ++r) a[r] = load_row(rows[r] + k);
      stream_weights<row_fours, Vectors>(weights_at, step);
      b += 16 * row_fours * Vectors;
    }
#pragma GCC unroll 1
    for (; k < end; k += 4) {
      FOVEAL_UNROLL
      for (int r = 0; r < Rows; ++r) a[r] = row_bytes(four_of(rows[r] + k));
      stream_weights<1, Vectors>(weights_at, step);
      b += 16 * Vectors;
    }
  }

  HWY_INLINE Ints at(int row, int v) const { return Ints(sums_[row][v]); }

 private:
  int32x4_t sums_[Rows][Vectors];
};

#endif

}  // namespace
}  // namespace foveal::cpu
