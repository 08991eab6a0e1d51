#include "cpu/kernels/vision/color.hpp"

#include "cpu/kernels/vision/interleaved.hpp"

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
  const auto two = [](Ints even, Ints odd) FOVEAL_INLINE {
    const Shorts high =
        hn::OddEven(hn::BitCast(shorts, odd), hn::BitCast(shorts, hn::ShiftRight<16>(even)));
    return hn::Min(hn::Max(hn::ShiftRight<color_bits - 16>(high), hn::Zero(shorts)),
                   hn::Set(shorts, 255));
  };
  return hn::BitCast(bytes, hn::Or(two(q.v[0], q.v[2]), hn::ShiftLeft<8>(two(q.v[1], q.v[3]))));
}

template <int Channels>
void weigh_pixels(const ChannelWeights w, const uint8_t* pixels, uint8_t* out, int64_t size) {
  cover<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Quad<Bytes> rgb = get_pixels<Channels>(pixels + i * Channels, count);
    const Quad<Ints> c[] = {spread(rgb.v[0]), spread(rgb.v[1]), spread(rgb.v[2])};
    const auto sum = [&](int j) FOVEAL_INLINE {
      return hn::Set(ints, w.bias) + c[0].v[j] * hn::Set(ints, w.weights[0]) +
             c[1].v[j] * hn::Set(ints, w.weights[1]) + c[2].v[j] * hn::Set(ints, w.weights[2]);
    };
    put(unspread(quad_of(sum)), bytes, out + i, count);
  });
}

void weigh(const ChannelWeights& weights, const uint8_t* pixels, int64_t channels, uint8_t* out,
           int64_t size) {
  (channels == 3 ? weigh_pixels<3> : weigh_pixels<4>)(weights, pixels, out, size);
}

void weigh_floats(const float (&weights)[3], const float* pixels, int64_t channels, float* out,
                  int64_t size) {
  const Floats w[] = {splat(weights[0]), splat(weights[1]), splat(weights[2])};
  cover<lanes>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Quad<Floats> q =
        channels == 3 ? get_pixels<3>(pixels + 3 * i, count) : get_pixels<4>(pixels + 4 * i, count);
    put(q.v[0] * w[0] + q.v[1] * w[1] + q.v[2] * w[2], floats, out + i, count);
  });
}

template <bool Paired>
void convert_yuv(const YuvWeights w, const YuvRow row, uint8_t* const* planes, int64_t channels,
                 int64_t size) {
  uint8_t* const out[] = {planes[0], planes[channels == 1 ? 1 : 0], planes[channels == 1 ? 2 : 0]};
  cover<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Quad<Ints> y =
        spread(hn::SaturatedSub(get(bytes, row.y + i, count), hn::Set(bytes, w.black)));
    const Quad<Ints> u = spread(get(bytes, row.u + i, count));
    const Quad<Ints> v = Paired ? u : spread(get(bytes, row.v + i, count));
    const auto channel = [&](int c) FOVEAL_INLINE {
      if (c == 3) return hn::Set(bytes, 255);
      const Ints bias = hn::Set(ints, (1 << (color_bits - 1)) - 128 * (w.u[c] + w.v[c]));
      return unspread(quad_of([&](int j) FOVEAL_INLINE {
        return y.v[j] * hn::Set(ints, w.luma) +
               (bias + u.v[Paired ? j & 2 : j] * hn::Set(ints, w.u[c]) +
                v.v[Paired ? j | 1 : j] * hn::Set(ints, w.v[c]));
      }));
    };
    const Quad<Bytes> rgb = quad_of(channel);
    if (channels == 3) return put_pixels<3>(rgb, out[0] + 3 * i, count);
    if (channels == 4) return put_pixels<4>(rgb, out[0] + 4 * i, count);
    FOVEAL_UNROLL
    for (int c = 0; c < 3; ++c) put(rgb.v[c], bytes, out[c] + i, count);
  });
}

void from_yuv(const YuvWeights& weights, const YuvRow& row, uint8_t* const* out, int64_t channels,
              int64_t size) {
  (row.v == nullptr ? convert_yuv<true> : convert_yuv<false>)(weights, row, out, channels, size);
}

void halve(const uint8_t* upper, const uint8_t* lower, uint8_t* out, int64_t size) {
  cover<quad_size>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const auto means = [&](int64_t offset) FOVEAL_INLINE {
      const auto pairs = [&](const uint8_t* row) FOVEAL_INLINE {
        const Words v = hn::BitCast(words, get(bytes, row + 2 * i + offset, count * 2 - offset));
        return hn::And(v, hn::Set(words, 255)) + hn::ShiftRight<8>(v);
      };
      return hn::BitCast(shorts,
                         hn::ShiftRight<2>(pairs(upper) + pairs(lower) + hn::Set(words, 2)));
    };
    put(narrow<uint8_t>(means(0), means(quad_size)), bytes, out + i, count);
  });
}

constexpr ColorKernels table = {weigh, weigh_floats, from_yuv, halve};

}  // namespace

template <Isa isa>
const ColorKernels& ColorKernels::compiled() {
  return table;
}
template const ColorKernels& ColorKernels::compiled<this_isa>();

}  // namespace foveal::cpu
