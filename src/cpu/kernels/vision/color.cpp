#include "cpu/kernels/vision/color.hpp"

#include "cpu/kernels/interleaved.hpp"

namespace foveal::cpu {

namespace {

// Each lane's four bytes go to four vectors, which needs no shuffle.
HWY_INLINE Quad<Ints> spread(Bytes v) {
  const auto all = hn::BitCast(Tag<uint32_t>(), v);
  const auto low = hn::Set(Tag<uint32_t>(), 255);
  return {{hn::BitCast(ints, hn::And(all, low)),
           hn::BitCast(ints, hn::And(hn::ShiftRight<8>(all), low)),
           hn::BitCast(ints, hn::And(hn::ShiftRight<16>(all), low)),
           hn::BitCast(ints, hn::ShiftRight<24>(all))}};
}

// The opposite, from fixed point, with saturation.
HWY_INLINE Bytes unspread(const Quad<Ints>& q) {
  const auto whole =
      quad_of([&](int j) FOVEAL_INLINE { return hn::ShiftRight<color_bits>(q.v[j]); });
  const Ints order = hn::And(hn::Iota(ints, 0), hn::Set(ints, 3)) * hn::Set(ints, 0x01010101) +
                     hn::Set(ints, 0x0C080400);
  return hn::TableLookupBytes(narrow_within_blocks<uint8_t>(whole), hn::BitCast(bytes, order));
}

// Vector j of a block of pixels, with a pixel in the low bytes of each lane.
template <int Channels, class Count>
HWY_INLINE Ints get_padded_pixels(const uint8_t* block, int j, Count count) {
  if constexpr (Channels == 4) {
    return hn::BitCast(ints, get(bytes, block + j * quad_size, count * 4 - j * quad_size));
  }
  // Each 128 bits get their 12 bytes. The last load starts early, so as to end with the block.
  const int64_t start = j == 3 ? 2 * quad_size : j * 3 * lanes;
  const Ints lane = hn::Iota(ints, 0);
  const Ints order = hn::Min(lane - hn::ShiftRight<2>(lane) + hn::Set(ints, j == 3 ? lanes / 4 : 0),
                             hn::Set(ints, lanes - 1));
  const Ints twelves =
      hn::TableLookupLanes(hn::BitCast(ints, get(bytes, block + start, count * 3 - start)),
                           hn::IndicesFromVec(ints, order));
  return hn::TableLookupBytes(twelves, hn::And(lane, hn::Set(ints, 3)) * hn::Set(ints, 0x03030303) +
                                           hn::Set(ints, 0x03020100));
}

class Weigher {
 public:
  explicit Weigher(const ChannelWeights& w)
      : weights_{hn::Set(ints, w.weights[0]), hn::Set(ints, w.weights[1]),
                 hn::Set(ints, w.weights[2])},
        bias_(hn::Set(ints, w.bias)) {}

  HWY_INLINE Ints operator()(Ints pixels) const {
    const auto term = [&](int c) FOVEAL_INLINE {
      const Ints order = hn::ShiftLeft<2>(hn::And(hn::Iota(ints, 0), hn::Set(ints, 3))) +
                         hn::Set(ints, static_cast<int32_t>(0x80808000) + c);
      return hn::TableLookupBytesOr0(pixels, order) * weights_[c];
    };
    return hn::ShiftRight<color_bits>(bias_ + term(0) + term(1) + term(2));
  }

 private:
  Ints weights_[3];
  Ints bias_;
};

// For weights of 15 bits, such as grey's, which multiply in pairs.
class ShortWeigher {
 public:
  static constexpr int unused_bits = color_bits - 15;

  explicit ShortWeigher(const ChannelWeights& w)
      : ends_(pair(w.weights[0], w.weights[2])),
        middle_(pair(w.weights[1], 0)),
        bias_(hn::Set(ints, w.bias >> unused_bits)) {}

  HWY_INLINE Ints operator()(Ints pixels) const {
    const Words v = hn::BitCast(words, pixels);
    return hn::ShiftRight<15>(
        bias_ + multiply_pairs(hn::BitCast(shorts, hn::And(v, hn::Set(words, 255))), ends_) +
        multiply_pairs(hn::BitCast(shorts, hn::ShiftRight<8>(v)), middle_));
  }

 private:
  static Shorts pair(int32_t even, int32_t odd) {
    return hn::OddEven(hn::Set(shorts, static_cast<int16_t>(odd >> unused_bits)),
                       hn::Set(shorts, static_cast<int16_t>(even >> unused_bits)));
  }

  Shorts ends_;
  Shorts middle_;
  Ints bias_;
};

#if HWY_TARGET == HWY_NEON
// A structured load parts the channels, and weights of 15 bits widen as they multiply.
template <int Channels>
void weigh_short(const ChannelWeights& given, const uint8_t* pixels, uint8_t* out, int64_t size) {
  const ChannelWeights w = given;
  cover<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Quad<Bytes> channels = get_pixels<Channels>(pixels + i * Channels, count);
    const auto half = [&](const auto& widened) FOVEAL_INLINE {
      int32x4_t low = vdupq_n_s32(w.bias >> ShortWeigher::unused_bits);
      int32x4_t high = low;
      FOVEAL_UNROLL
      for (int c = 0; c < 3; ++c) {
        const int16x8_t values = vreinterpretq_s16_u16(widened(channels.v[c].raw));
        const auto weight = static_cast<int16_t>(w.weights[c] >> ShortWeigher::unused_bits);
        low = vmlal_n_s16(low, vget_low_s16(values), weight);
        high = vmlal_high_n_s16(high, values, weight);
      }
      return vshrn_high_n_s32(vshrn_n_s32(low, 15), high, 15);
    };
    const int16x8_t first =
        half([](uint8x16_t v) FOVEAL_INLINE { return vmovl_u8(vget_low_u8(v)); });
    const int16x8_t second = half([](uint8x16_t v) FOVEAL_INLINE { return vmovl_high_u8(v); });
    put(Bytes(vqmovun_high_s16(vqmovun_s16(first), second)), bytes, out + i, count);
  });
}
#endif

template <int Channels, class Sum>
void weigh_pixels(const ChannelWeights& weights, const uint8_t* pixels, uint8_t* out,
                  int64_t size) {
#if HWY_TARGET == HWY_NEON
  if constexpr (std::is_same_v<Sum, ShortWeigher>) {
    return weigh_short<Channels>(weights, pixels, out, size);
  }
#endif

  const Sum weigher(weights);
  cover<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    fetch_ahead<Channels>(pixels + i * Channels);
    const auto sum = [&](int j) FOVEAL_INLINE {
      return weigher(get_padded_pixels<Channels>(pixels + i * Channels, j, count));
    };
    put_quad(quad_of(sum), out + i, count);
  });
}

void weigh(const ChannelWeights& weights, const uint8_t* pixels, int64_t channels, uint8_t* out,
           int64_t size) {
  const bool is_short = (weights.weights[0] | weights.weights[1] | weights.weights[2]) %
                            (1 << ShortWeigher::unused_bits) ==
                        0;
  (channels == 3 ? (is_short ? weigh_pixels<3, ShortWeigher> : weigh_pixels<3, Weigher>)
                 : (is_short ? weigh_pixels<4, ShortWeigher> : weigh_pixels<4, Weigher>))(
      weights, pixels, out, size);
}

template <int Channels>
void weigh_even_pixels(const ChannelWeights* weights, const uint8_t* pixels, uint8_t* u, uint8_t* v,
                       int64_t size) {
  const Weigher weighers[] = {Weigher(weights[0]), Weigher(weights[1])};
  cover<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const auto vector = [&](int j) FOVEAL_INLINE {
      const int64_t skipped = j / 4 * quad_size;
      return get_padded_pixels<Channels>(pixels + (2 * i + skipped) * Channels, j % 4,
                                         count * 2 - skipped);
    };
    const auto even = quad_of([&](int j) FOVEAL_INLINE {
      return hn::ConcatEven(ints, vector(2 * j + 1), vector(2 * j));
    });
    put_quad(quad_of([&](int j) FOVEAL_INLINE { return weighers[0](even.v[j]); }), u + i, count);
    put_quad(quad_of([&](int j) FOVEAL_INLINE { return weighers[1](even.v[j]); }), v + i, count);
  });
}

void weigh_even(const ChannelWeights* weights, const uint8_t* pixels, int64_t channels, uint8_t* u,
                uint8_t* v, int64_t size) {
  (channels == 3 ? weigh_even_pixels<3> : weigh_even_pixels<4>)(weights, pixels, u, v, size);
}

template <class T>
void weigh_as_floats(const float (&weights)[3], const T* pixels, int64_t channels, T* out,
                     int64_t size) {
  const Floats w[] = {splat(weights[0]), splat(weights[1]), splat(weights[2])};
  cover<lanes_for<T>>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Quad<Vector<T>> q =
        channels == 3 ? get_pixels<3>(pixels + 3 * i, count) : get_pixels<4>(pixels + 4 * i, count);
    const auto sum = [&](const auto& part) FOVEAL_INLINE {
      return part(q.v[0]) * w[0] + part(q.v[1]) * w[1] + part(q.v[2]) * w[2];
    };
    if constexpr (std::is_same_v<T, float>) {
      put(sum([](Floats v) FOVEAL_INLINE { return v; }), floats, out + i, count);
    } else {
      const auto half = [&](int shift) FOVEAL_INLINE {
        const Floats total = sum([&](Words v) FOVEAL_INLINE {
          return hn::ConvertTo(floats, hn::And(hn::ShiftRightSame(hn::BitCast(ints, v), shift),
                                               hn::Set(ints, UINT16_MAX)));
        });
        return hn::ShiftLeftSame(nearest(at_most(total, splat(UINT16_MAX))), shift);
      };
      put(hn::BitCast(words, hn::Or(half(0), half(16))), words, out + i, count);
    }
  });
}

void weigh_floats(const float (&weights)[3], DataType type, const void* pixels, int64_t channels,
                  void* out, int64_t size) {
  with_pixel_type<uint16_t, float>(type, [&]<class T>(T) {
    weigh_as_floats(weights, static_cast<const T*>(pixels), channels, static_cast<T*>(out), size);
  });
}

template <bool Paired, int Channels>
void convert_yuv(const YuvWeights w, const YuvRow row, uint8_t* const* planes, int64_t size) {
  uint8_t* const out[] = {planes[0], planes[Channels == 1 ? 1 : 0], planes[Channels == 1 ? 2 : 0]};
  const auto bias = [](int32_t weights) {
    return hn::Set(ints, (1 << (color_bits - 1)) - 128 * weights);
  };
  const Ints biases[] = {bias(w.own[0]), bias(w.green[0] + w.green[1]), bias(w.own[1])};
  cover<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    fetch_ahead<1>(row.y + i);
    fetch_ahead<1>(row.chroma[0] + i);
    if constexpr (Channels > 1) fetch_ahead<Channels>(out[0] + Channels * i);
    const Quad<Ints> y =
        spread(hn::SaturatedSub(get(bytes, row.y + i, count), hn::Set(bytes, w.black)));
    const Quad<Ints> first = spread(get(bytes, row.chroma[0] + i, count));
    const Quad<Ints> second = Paired ? first : spread(get(bytes, row.chroma[1] + i, count));
    const auto channel = [&](int c) FOVEAL_INLINE {
      return unspread(quad_of([&](int j) FOVEAL_INLINE {
        const Ints a = first.v[Paired ? j & 2 : j];
        const Ints b = second.v[Paired ? j | 1 : j];
        const Ints tint = c == 1 ? a * hn::Set(ints, w.green[0]) + b * hn::Set(ints, w.green[1])
                                 : (c == 0 ? a : b) * hn::Set(ints, w.own[c / 2]);
        return y.v[j] * hn::Set(ints, w.luma) + (biases[c] + tint);
      }));
    };
    const Bytes ends[] = {channel(0), channel(2)};
    const auto swapped = hn::FirstN(bytes, w.swap ? quad_size : 0);
    const Quad<Bytes> rgb = {{hn::IfThenElse(swapped, ends[1], ends[0]), channel(1),
                              hn::IfThenElse(swapped, ends[0], ends[1]), hn::Set(bytes, 255)}};
    if constexpr (Channels > 1) return put_pixels<Channels>(rgb, out[0] + Channels * i, count);
    FOVEAL_UNROLL
    for (int c = 0; c < 3; ++c) put(rgb.v[c], bytes, out[c] + i, count);
  });
}

template <bool Paired>
constexpr auto yuv_converter(int64_t channels) {
  return channels == 1   ? convert_yuv<Paired, 1>
         : channels == 3 ? convert_yuv<Paired, 3>
                         : convert_yuv<Paired, 4>;
}

void from_yuv(const YuvWeights& weights, const YuvRow& row, uint8_t* const* out, int64_t channels,
              int64_t size) {
  (row.chroma[1] == nullptr ? yuv_converter<true>(channels) : yuv_converter<false>(channels))(
      weights, row, out, size);
}

void halve(const uint8_t* upper, const uint8_t* lower, uint8_t* out, int64_t size) {
  cover<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
#if HWY_TARGET == HWY_NEON
    const auto sums = [&](int64_t offset) FOVEAL_INLINE {
      const auto row = [&](const uint8_t* from) FOVEAL_INLINE {
        return get(bytes, from + 2 * i + offset, count * 2 - offset).raw;
      };
      return vpadalq_u8(vpaddlq_u8(row(upper)), row(lower));
    };
    put(Bytes(vrshrn_high_n_u16(vrshrn_n_u16(sums(0), 2), sums(quad_size), 2)), bytes, out + i,
        count);
#else
const auto means = [&](int64_t offset) FOVEAL_INLINE {
      const auto pairs = [&](const uint8_t* row) FOVEAL_INLINE {
        const Words v = hn::BitCast(words, get(bytes, row + 2 * i + offset, count * 2 - offset));
        return hn::And(v, hn::Set(words, 255)) + hn::ShiftRight<8>(v);
      };
      return hn::BitCast(shorts,
                         hn::ShiftRight<2>(pairs(upper) + pairs(lower) + hn::Set(words, 2)));
    };
    put(narrow<uint8_t>(means(0), means(quad_size)), bytes, out + i, count);
#endif
  });
}

constexpr ColorKernels table = {weigh, weigh_even, weigh_floats, from_yuv, halve};

}  // namespace

template <Isa isa>
const ColorKernels& ColorKernels::compiled() {
  return table;
}
template const ColorKernels& ColorKernels::compiled<this_isa>();

}  // namespace foveal::cpu
