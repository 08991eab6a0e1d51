// Each lane computes one block of Philox4x32-10, whose four words are four numbers in a row.

#include "cpu/kernels/random.hpp"

#include "cpu/kernels/math.hpp"

namespace foveal::cpu {

namespace {

constexpr hn::ScalableTag<uint32_t> philox_words;
using PhiloxWords = hn::Vec<decltype(philox_words)>;

struct WideProduct {
  HWY_INLINE WideProduct(PhiloxWords x, uint32_t factor) {
    const hn::ScalableTag<uint64_t> pairs;
    const PhiloxWords factors = hn::Set(philox_words, factor);
    const auto even = hn::MulEven(x, factors);
    const auto odd =
        hn::MulEven(hn::BitCast(philox_words, hn::ShiftRight<32>(hn::BitCast(pairs, x))), factors);
    high = hn::OddEven(hn::BitCast(philox_words, odd),
                       hn::BitCast(philox_words, hn::ShiftRight<32>(even)));
    low = hn::OddEven(hn::BitCast(philox_words, hn::ShiftLeft<32>(odd)),
                      hn::BitCast(philox_words, even));
  }

  PhiloxWords high;
  PhiloxWords low;
};

HWY_INLINE void uniform_blocks(const RandomRange& range, int64_t block, Floats (&numbers)[4]) {
  PhiloxWords words[4] = {hn::Iota(philox_words, static_cast<uint32_t>(block)),
                          hn::Set(philox_words, static_cast<uint32_t>(block >> 32)),
                          hn::Set(philox_words, range.stream), hn::Set(philox_words, range.draw)};
  FOVEAL_UNROLL
  for (uint32_t round = 0; round < 10; ++round) {
    const auto key = [&](int half, uint32_t step) FOVEAL_INLINE {
      return hn::Set(philox_words, static_cast<uint32_t>(range.seed >> 32 * half) + round * step);
    };
    const WideProduct a(words[0], 0xD2511F53);
    const WideProduct b(words[2], 0xCD9E8D57);
    words[0] = hn::Xor(hn::Xor(b.high, words[1]), key(0, 0x9E3779B9));
    words[1] = b.low;
    words[2] = hn::Xor(hn::Xor(a.high, words[3]), key(1, 0xBB67AE85));
    words[3] = a.low;
  }
  FOVEAL_UNROLL
  for (int i = 0; i < 4; ++i) {
    numbers[i] =
        hn::ConvertTo(floats, hn::BitCast(ints, hn::ShiftRight<8>(words[i]))) * splat(0x1p-24f);
  }
}

// Turns two uniform numbers into two normal ones.
HWY_INLINE void box_muller(Floats& a, Floats& b) {
  const Floats radius = hn::Sqrt(log(splat(1) - a) * splat(-2));
  // Taylor's series serve within an eighth of a turn from the nearest axis.
  const Floats quarters = hn::Round(b * splat(4));
  const Floats x = (b * splat(4) - quarters) * splat(1.57079633f);
  const Floats sine =
      x * polynomial(x * x, 1.0f, -1.0f / 6, 1.0f / 120, -1.0f / 5040, 1.0f / 362880);
  const Floats cosine = polynomial(x * x, 1.0f, -1.0f / 2, 1.0f / 24, -1.0f / 720, 1.0f / 40320);
  const auto has_bit = [&](int bit) FOVEAL_INLINE {
    return hn::RebindMask(floats, hn::TestBit(hn::ConvertTo(ints, quarters), hn::Set(ints, bit)));
  };
  const Floats length = hn::IfThenElse(has_bit(2), hn::Neg(radius), radius);
  a = length * hn::IfThenElse(has_bit(1), hn::Neg(sine), cosine);
  b = length * hn::IfThenElse(has_bit(1), cosine, sine);
}

template <bool Normal>
void fill_randomly(const RandomRange& given) {
  const RandomRange range = given;
  float last[4 * lanes];
  for (int64_t done = 0; done < range.count; done += 4 * lanes) {
    Floats v[4];
    uniform_blocks(range, (range.first + done) / 4, v);
    if constexpr (Normal) {
      box_muller(v[0], v[1]);
      box_muller(v[2], v[3]);
    }
    FOVEAL_UNROLL
    for (Floats& each : v) each = hn::MulAdd(each, splat(range.scale), splat(range.offset));
    const int64_t left = range.count - done;
    hn::StoreInterleaved4(v[0], v[1], v[2], v[3], floats,
                          left >= 4 * lanes ? range.out + done : last);
    if (left < 4 * lanes) std::memcpy(range.out + done, last, left * sizeof(float));
  }
}

constexpr RandomKernels random_table = {fill_randomly<false>, fill_randomly<true>};

}  // namespace

template <Isa isa>
const RandomKernels& RandomKernels::compiled() {
  return random_table;
}
template const RandomKernels& RandomKernels::compiled<this_isa>();

}  // namespace foveal::cpu
