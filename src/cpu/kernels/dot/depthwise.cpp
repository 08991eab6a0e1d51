#include "cpu/kernels/dot/depthwise.hpp"

#include "cpu/kernels/dot/bytes.hpp"

namespace foveal::cpu {

namespace {

void interleave(const uint8_t* const (&rows)[4], const uint8_t (&flips)[4], int32_t* out,
                int64_t size) {
  const auto from = quad_of([&](int r) FOVEAL_INLINE { return rows[r]; });
  const auto masks = quad_of([&](int r) FOVEAL_INLINE { return hn::Set(bytes, flips[r]); });
  // Unpacking works within each 128 bits, so their words are first dealt out among those.
  const Ints lane = hn::Iota(ints, 0);
  const auto order = hn::IndicesFromVec(
      ints, hn::And(lane, hn::Set(ints, 3)) * hn::Set(ints, lanes / 4) + hn::ShiftRight<2>(lane));
  for_each_block<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Quad<Bytes> v = quad_of([&](int r) FOVEAL_INLINE {
      const Bytes row = hn::Xor(get(bytes, from.v[r] + i, count), masks.v[r]);
      return lanes == 4 ? row
                        : hn::BitCast(bytes, hn::TableLookupLanes(hn::BitCast(ints, row), order));
    });
    FOVEAL_UNROLL
    for (int half = 0; half < 2; ++half) {
      const auto pair = [&](int r) FOVEAL_INLINE {
        return hn::BitCast(words, half == 0 ? hn::InterleaveLower(bytes, v.v[r], v.v[r + 1])
                                            : hn::InterleaveUpper(bytes, v.v[r], v.v[r + 1]));
      };
      put(hn::BitCast(ints, hn::InterleaveLower(words, pair(0), pair(2))), ints,
          out + i + 2 * half * lanes);
      put(hn::BitCast(ints, hn::InterleaveUpper(words, pair(0), pair(2))), ints,
          out + i + (2 * half + 1) * lanes);
    }
  });
}

struct FourSum {
  Ints sum;

  HWY_INLINE explicit FourSum(Ints bias) : sum(bias) {}
  HWY_INLINE void add(Ints pixels, Ints weights) { add_fours(sum, pixels, weights); }
  HWY_INLINE Ints total() const { return sum; }
};

#if HWY_TARGET == HWY_NEON
// NEON widens as it multiplies and adds, so the two products of a pair meet only at the end.
struct PairSum {
  Ints bias;
  int32x4_t low = vdupq_n_s32(0);
  int32x4_t high = vdupq_n_s32(0);

  HWY_INLINE explicit PairSum(Ints first) : bias(first) {}
  HWY_INLINE void add(Ints pixels, Ints weights) {
    const int16x8_t a = vreinterpretq_s16_s32(pixels.raw);
    const int16x8_t b = vreinterpretq_s16_s32(weights.raw);
    low = vmlal_s16(low, vget_low_s16(a), vget_low_s16(b));
    high = vmlal_high_s16(high, a, b);
  }
  HWY_INLINE Ints total() const { return bias + Ints(vpaddq_s32(low, high)); }
};
#else
struct PairSum : FourSum {
  using FourSum::FourSum;
  HWY_INLINE void add(Ints pixels, Ints weights) { add_pairs(sum, weights, pixels); }
};
#endif

// Four pixels of one vector of channels at a time. With Taps, the weights stay in registers.
template <bool InPairs, int Taps>
void depthwise_with(const DepthwiseLine& given) {
  const DepthwiseLine row = given;
  const int64_t taps = Taps > 0 ? Taps : row.taps;
  const Requantizer requantize(row.terms.requantization);
  for (int64_t c = 0; c < row.channels; c += lanes) {
    const Ints bias = get(ints, row.terms.bias + c);
    const Floats multiplier = load(row.terms.multipliers + c);
    Ints held[Taps > 0 ? Taps : 1];
    int64_t offsets[Taps > 0 ? Taps : 1];
    FOVEAL_UNROLL
    for (int t = 0; t < Taps; ++t) {
      held[t] = get(ints, row.weights + c * taps + t * lanes);
      offsets[t] = row.tap_offsets[t];
    }
    for (int64_t x = 0; x < row.pixels; x += 4) {
      auto sums = quad_of(
          [&](int) FOVEAL_INLINE { return std::conditional_t<InPairs, PairSum, FourSum>(bias); });
      const auto add_tap = [&](int64_t offset, Ints weights) FOVEAL_INLINE {
        FOVEAL_UNROLL
        for (int j = 0; j < 4; ++j) {
          sums.v[j].add(hn::LoadU(ints, row.line + c + (x + j) * row.step + offset), weights);
        }
      };
      FOVEAL_UNROLL
      for (int t = 0; t < Taps; ++t) add_tap(offsets[t], held[t]);
      for (int64_t t = Taps; t < taps; ++t) {
        add_tap(row.tap_offsets[t], get(ints, row.weights + c * taps + t * lanes));
      }
      put_parts<4>(requantize(quad_of([&](int j) FOVEAL_INLINE {
                     return Requantizer::scaled(sums.v[j].total(), multiplier);
                   })),
                   static_cast<uint8_t*>(row.out) + x * row.out_stride + c, row.out_stride,
                   row.pixels - x, row.channels - c);
    }
  }
}

void depthwise(const DepthwiseLine& row) {
  if constexpr (has_dot) {
    if (!row.in_pairs) {
      return (row.taps == 3 ? depthwise_with<false, 3> : depthwise_with<false, 0>)(row);
    }
  }
  (row.taps == 6 ? depthwise_with<true, 6> : depthwise_with<true, 0>)(row);
}

constexpr ByteDepthwiseKernels table = {has_dot, input_offset, interleave, depthwise};

}  // namespace

template <Isa isa>
const ByteDepthwiseKernels& ByteDepthwiseKernels::compiled() {
  return table;
}
template const ByteDepthwiseKernels& ByteDepthwiseKernels::compiled<Isa::FOVEAL_ISA>();

}  // namespace foveal::cpu
