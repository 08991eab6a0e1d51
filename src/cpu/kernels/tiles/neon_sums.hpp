#pragma once

// NEON's two ways to add a segment to a tile, as BroadcastSums does on x86.

#include "cpu/kernels/by_lane.hpp"
#include "cpu/kernels/tiles/register_tiles.hpp"

namespace foveal::cpu {
namespace {

// One load from a row gives Product::row_words steps, each of which multiplies by a lane.
template <class Product, int Rows, int Vectors>
struct LaneSums : BroadcastSums<Product, Rows, Vectors> {
  HWY_INLINE void add(const std::byte* const (&rows)[Rows], int64_t k, int64_t end,
                      const std::byte*& b, Lookahead& ahead) {
    constexpr int count = Product::row_words;
    decltype(Product::row(uint8x16_t())) a[Rows];
    const auto weights_at = [&](int i) FOVEAL_INLINE {
      return vld1q_u8(reinterpret_cast<const uint8_t*>(b) + 16 * i);
    };
    const auto step = [&](auto word, int v, uint8x16_t weights) FOVEAL_INLINE {
      Product::template add_lane<word>(this->sums, v, a, weights);
    };
    for (; k + 4 * count <= end; k += 4 * count) {
      FOVEAL_UNROLL
      for (int r = 0; r < Rows; ++r) {
        const auto* row = reinterpret_cast<const uint8_t*>(rows[r] + k);
        a[r] = Product::row(count == 4 ? vld1q_u8(row) : vcombine_u8(vld1_u8(row), vdup_n_u8(0)));
      }
      ahead.advance(count);
      stream_weights<count, Vectors>(weights_at, step);
      b += 16 * count * Vectors;
    }
#pragma GCC unroll 1
    for (; k < end; k += 4) {
      FOVEAL_UNROLL
      for (int r = 0; r < Rows; ++r) {
        uint32_t word = 0;
        std::memcpy(&word, rows[r] + k, sizeof word);
        a[r] = Product::row(vreinterpretq_u8_u32(vdupq_n_u32(word)));
      }
      stream_weights<1, Vectors>(weights_at, step);
      b += 16 * Vectors;
    }
  }
};

// One instruction multiplies 2 rows by 2 columns over 8 bytes of depth. The sums are such squares
// until the end.
template <class Product, int Rows, int Vectors>
class SquareSums {
 public:
  using Sum = typename Product::Sum;

  HWY_INLINE void start(int v, Sum bias) {
    const int64x2_t twos = vreinterpretq_s64_s32(hn::BitCast(ints, bias).raw);
    FOVEAL_UNROLL
    for (int p = 0; p < pairs; ++p) {
      squares_[p][2 * v] = vzip1q_s64(twos, twos);
      squares_[p][2 * v + 1] = vzip2q_s64(twos, twos);
    }
  }

  HWY_INLINE void add(const std::byte* const (&rows)[Rows], int64_t k, int64_t end,
                      const std::byte*& b, Lookahead& ahead) {
    const auto at = [](const std::byte* place) { return reinterpret_cast<const uint8_t*>(place); };
    for (; k != end; k += 8) {
      ahead.advance();
      uint8x16_t a[pairs];
      FOVEAL_UNROLL
      for (int p = 0; p < pairs; ++p) {
        a[p] = vcombine_u8(vld1_u8(at(rows[2 * p] + k)),
                           vld1_u8(at(rows[lesser(2 * p + 1, Rows - 1)] + k)));
      }
      FOVEAL_UNROLL
      for (int i = 0; i < 2 * Vectors; ++i, b += 16) {
        const uint8x16_t weights = vld1q_u8(at(b));
        FOVEAL_UNROLL
        for (int p = 0; p < pairs; ++p) Product::add_square(squares_[p][i], a[p], weights);
      }
    }
  }

  HWY_INLINE Sum at(int r, int v) const {
    const int64x2_t left = squares_[r / 2][2 * v];
    const int64x2_t right = squares_[r / 2][2 * v + 1];
    const int64x2_t row = r % 2 == 0 ? vzip1q_s64(left, right) : vzip2q_s64(left, right);
    return hn::BitCast(hn::DFromV<Sum>(), Ints(vreinterpretq_s32_s64(row)));
  }

 private:
  static constexpr int pairs = (Rows + 1) / 2;

  int64x2_t squares_[pairs][2 * Vectors];
};

// Stores a step of a vector of columns for SquareSums, from the two words of each.
HWY_INLINE void store_squares(Ints early, Ints late, std::byte* to) {
  vst1q_s32(reinterpret_cast<int32_t*>(to), vzip1q_s32(early.raw, late.raw));
  vst1q_s32(reinterpret_cast<int32_t*>(to) + 4, vzip2q_s32(early.raw, late.raw));
}

}  // namespace
}  // namespace foveal::cpu
