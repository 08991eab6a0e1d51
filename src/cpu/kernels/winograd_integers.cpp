// Winograd's transforms in exact integers. The weights' transform is scaled until it has no
// fractions, and the output's transform divides by that again. Inputs are centred on 0, so that
// both operands fit 16 bits. The sums may wrap, since only the result has to fit.

#include "cpu/kernels/winograd_squares.hpp"

namespace foveal::cpu {

namespace {

template <int Bits, class V>
HWY_INLINE V times_two_to(V v) {
  return hn::ShiftLeft<Bits>(v);
}

// At the points 0, 1, −1 and ∞, with G doubled.
struct F2 {
  static constexpr int outputs = 2;
  static constexpr int points = 4;

  static HWY_INLINE void transform(const Floats (&g)[3], Floats (&u)[4]) {
    u[0] = g[0] + g[0];
    u[1] = g[0] + g[2] + g[1];
    u[2] = g[0] + g[2] - g[1];
    u[3] = g[2] + g[2];
  }
  static HWY_INLINE void transform(const Shorts (&d)[4], Shorts (&v)[4]) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }
  static HWY_INLINE void transform(const Ints (&m)[4], Ints (&y)[2]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
  static HWY_INLINE Ints unscaled(Ints y) { return hn::ShiftRight<2>(y); }
};

// At the points 0, ±1, ±2 and ∞, with G times 24. Its last row is only times 6, and the output's
// transform restores the 4.
struct F4 {
  static constexpr int outputs = 4;
  static constexpr int points = 6;

  static HWY_INLINE void transform(const Floats (&g)[3], Floats (&u)[6]) {
    const Floats even = hn::MulAdd(g[2], splat(4), g[0]);
    u[0] = g[0] * splat(6);
    u[1] = (g[0] + g[2] + g[1]) * splat(-4);
    u[2] = (g[0] + g[2] - g[1]) * splat(-4);
    u[3] = even + (g[1] + g[1]);
    u[4] = even - (g[1] + g[1]);
    u[5] = g[2] * splat(6);
  }
  static HWY_INLINE void transform(const Shorts (&d)[6], Shorts (&v)[6]) {
    const Shorts even_one = d[4] - times_two_to<2>(d[2]);
    const Shorts odd_one = d[3] - times_two_to<2>(d[1]);
    const Shorts even_two = d[4] - d[2];
    const Shorts odd_two = d[3] - d[1];
    v[0] = times_two_to<2>(d[0] - d[2]) + even_two;
    v[1] = even_one + odd_one;
    v[2] = even_one - odd_one;
    v[3] = even_two + (odd_two + odd_two);
    v[4] = even_two - (odd_two + odd_two);
    v[5] = d[5] - d[3] - times_two_to<2>(odd_two);
  }
  static HWY_INLINE void transform(const Ints (&m)[6], Ints (&y)[4]) {
    const Ints even_one = m[1] + m[2];
    const Ints odd_one = m[1] - m[2];
    const Ints even_two = m[3] + m[4];
    const Ints odd_two = times_two_to<1>(m[3] - m[4]);
    y[0] = m[0] + even_one + even_two;
    y[1] = odd_one + odd_two;
    y[2] = even_one + times_two_to<2>(even_two);
    y[3] = odd_one + times_two_to<2>(odd_two + m[5]);
  }
  // 24² is 9 × 64, and 9 has an inverse modulo 2³².
  static HWY_INLINE Ints unscaled(Ints y) { return hn::ShiftRight<6>(y * constant(0x38E38E39)); }
};

template <class Scheme>
void transform_weights(const float* taps, int64_t size, float* points) {
  for (int64_t at = 0; at < size; at += lanes) {
    transform_square<Scheme, 3, Scheme::points>(
        [&](int i, int j) FOVEAL_INLINE { return load(taps + (i * 3 + j) * size + at); },
        [&](int i, int j, Floats u)
            FOVEAL_INLINE { store(u, points + (i * Scheme::points + j) * size + at); });
  }
}

template <class Scheme, bool Inside>
HWY_NOINLINE void input_vectors(const Patch patch, int16_t padding, int64_t channels,
                                int16_t* points, int64_t point_stride) {
  constexpr hn::Rebind<int8_t, decltype(shorts)> narrow;
  const auto flip = hn::Set(narrow, patch.type == DataType::u8 ? -128 : 0);
  cover<2 * lanes>(channels, [&](int64_t c, auto count) FOVEAL_INLINE {
    transform_square<Scheme, Scheme::points, Scheme::points>(
        [&](int i, int j) FOVEAL_INLINE {
          if (!Inside && !holds(patch, i, j)) return hn::Set(shorts, padding);
          return hn::PromoteTo(shorts,
                               hn::Xor(get(narrow, pixel<int8_t>(patch, i, j) + c, count), flip));
        },
        [&](int i, int j, Shorts v) FOVEAL_INLINE {
          put(v, shorts, points + (i * Scheme::points + j) * point_stride + c);
        });
  });
}

template <class Scheme>
void transform_input(const Patch& patch, int16_t padding, int64_t channels, int16_t* points,
                     int64_t point_stride) {
  const bool inside = holds(patch, 0, 0) && holds(patch, Scheme::points - 1, Scheme::points - 1);
  (inside ? input_vectors<Scheme, true> : input_vectors<Scheme, false>)(patch, padding, channels,
                                                                        points, point_stride);
}

template <class Scheme>
void transform_output(const int32_t* points, int64_t point_stride, int64_t tiles, int64_t width,
                      int32_t* sums) {
  const int64_t line = tiles * Scheme::outputs * width;
  for (int64_t tile = 0; tile < tiles; ++tile, points += width, sums += Scheme::outputs * width) {
    for (int64_t c = 0; c < width; c += lanes) {
      transform_square<Scheme, Scheme::points, Scheme::outputs>(
          [&](int i, int j) FOVEAL_INLINE {
            return hn::LoadU(ints, points + (i * Scheme::points + j) * point_stride + c);
          },
          [&](int i, int j, Ints y) FOVEAL_INLINE {
            hn::StoreU(Scheme::unscaled(y), ints, sums + i * line + j * width + c);
          });
    }
  }
}

template <class Scheme>
constexpr IntegerTransforms transforms = {transform_weights<Scheme>, transform_input<Scheme>,
                                          transform_output<Scheme>};

constexpr IntegerWinogradKernels table = {transforms<F2>, transforms<F4>};

}  // namespace

template <Isa isa>
const IntegerWinogradKernels& IntegerWinogradKernels::compiled() {
  return table;
}
template const IntegerWinogradKernels& IntegerWinogradKernels::compiled<this_isa>();

}  // namespace foveal::cpu
