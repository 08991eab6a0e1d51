#include "cpu/kernels/winograd_squares.hpp"

namespace foveal::cpu {

namespace {

// Each scheme gives its three transforms along one axis: G, Bᵀ and Aᵀ, and the inverse of G.

// At the points 0, 1, −1 and ∞.
struct F2 {
  static constexpr int outputs = 2;
  static constexpr int points = 4;

  static HWY_INLINE void transform(const Floats (&g)[3], Floats (&u)[4]) {
    u[0] = g[0];
    u[1] = (g[0] + g[2] + g[1]) * splat(0.5f);
    u[2] = (g[0] + g[2] - g[1]) * splat(0.5f);
    u[3] = g[2];
  }
  static HWY_INLINE void transform(const Floats (&d)[4], Floats (&v)[4]) {
    v[0] = d[0] - d[2];
    v[1] = d[1] + d[2];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }
  static HWY_INLINE void transform(const Floats (&m)[4], Floats (&y)[2]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
  static HWY_INLINE void transform(const Floats (&u)[4], Floats (&g)[3]) {
    g[0] = u[0];
    g[1] = u[1] - u[2];
    g[2] = u[3];
  }
};

// At the points 0, ±a, ±b and ∞. With a·b near 1 the transforms' entries stay close in size, and
// the rounding error is well below that of the usual 1 and 2. These two multiply exactly.
struct F4 {
  static constexpr int outputs = 4;
  static constexpr int points = 6;
  static constexpr float a = 0.625f;
  static constexpr float b = 1.5f;
  static constexpr float a2 = a * a;
  static constexpr float b2 = b * b;

  static HWY_INLINE void transform(const Floats (&g)[3], Floats (&u)[6]) {
    const auto at = [&](float p, float other2) FOVEAL_INLINE {
      return hn::MulAdd(hn::MulAdd(g[2], splat(p), g[1]), splat(p), g[0]) *
             splat(1 / (2 * p * p * (p * p - other2)));
    };
    u[0] = g[0] * splat(1 / (a2 * b2));
    u[1] = at(a, b2);
    u[2] = at(-a, b2);
    u[3] = at(b, a2);
    u[4] = at(-b, a2);
    u[5] = g[2];
  }
  static HWY_INLINE void transform(const Floats (&d)[6], Floats (&v)[6]) {
    const Floats even_a = hn::NegMulAdd(d[2], splat(b2), d[4]);
    const Floats odd_a = hn::NegMulAdd(d[1], splat(b2), d[3]);
    const Floats even_b = hn::NegMulAdd(d[2], splat(a2), d[4]);
    const Floats odd_b = hn::NegMulAdd(d[1], splat(a2), d[3]);
    v[0] = hn::MulAdd(d[0], splat(a2 * b2), hn::NegMulAdd(d[2], splat(a2 + b2), d[4]));
    v[1] = hn::MulAdd(odd_a, splat(a), even_a);
    v[2] = hn::NegMulAdd(odd_a, splat(a), even_a);
    v[3] = hn::MulAdd(odd_b, splat(b), even_b);
    v[4] = hn::NegMulAdd(odd_b, splat(b), even_b);
    v[5] = hn::MulAdd(d[1], splat(a2 * b2), hn::NegMulAdd(d[3], splat(a2 + b2), d[5]));
  }
  static HWY_INLINE void transform(const Floats (&m)[6], Floats (&y)[4]) {
    const Floats even_a = m[1] + m[2];
    const Floats odd_a = m[1] - m[2];
    const Floats even_b = m[3] + m[4];
    const Floats odd_b = m[3] - m[4];
    y[0] = m[0] + even_a + even_b;
    y[1] = hn::MulAdd(odd_a, splat(a), odd_b * splat(b));
    y[2] = hn::MulAdd(even_a, splat(a2), even_b * splat(b2));
    y[3] = hn::MulAdd(odd_a, splat(a2 * a), hn::MulAdd(odd_b, splat(b2 * b), m[5]));
  }
  static HWY_INLINE void transform(const Floats (&u)[6], Floats (&g)[3]) {
    g[0] = u[0] * splat(a2 * b2);
    g[1] = (u[1] - u[2]) * splat(a * (a2 - b2));
    g[2] = u[5];
  }
};

// A word of signs has three bits for each tap. A NaN is neither positive nor negative.
enum SignBit { positive, negative, not_finite };

HWY_INLINE Ints sign_bit(int tap, SignBit bit) { return hn::Set(ints, 1 << (3 * tap + bit)); }

HWY_INLINE Ints signs_of(Floats weight, int tap) {
  const auto bit_if = [&](Mask holds, SignBit bit) FOVEAL_INLINE {
    return hn::IfThenElseZero(hn::RebindMask(ints, holds), sign_bit(tap, bit));
  };
  return bit_if(weight > zeros(), positive) | bit_if(weight < zeros(), negative) |
         bit_if(hn::Not(hn::IsFinite(weight)), not_finite);
}

// Beside a weight that is not finite, the others are lost in the points, and only their signs
// count.
HWY_INLINE Floats with_signs(Floats weight, Ints signs, int tap) {
  const auto has = [&](SignBit bit) FOVEAL_INLINE {
    return hn::RebindMask(floats, hn::TestBit(signs, sign_bit(tap, bit)));
  };
  const Floats size =
      hn::IfThenElse(hn::IsFinite(weight), hn::Max(hn::Abs(weight), splat(0x1p-126f)), splat(1));
  const Floats sign =
      hn::IfThenElse(has(positive), splat(1), hn::IfThenElseZero(has(negative), splat(-1)));
  return sign * hn::IfThenElse(has(not_finite), splat(infinity), size);
}

template <class Scheme>
void transform_weights(const float* taps, int64_t size, float* points, float* signs) {
  for (int64_t at = 0; at < size; at += lanes) {
    Ints word = hn::Zero(ints);
    transform_square<Scheme, 3, Scheme::points>(
        [&](int i, int j) FOVEAL_INLINE {
          const Floats weight = load(taps + (i * 3 + j) * size + at);
          word = word | signs_of(weight, i * 3 + j);
          return weight;
        },
        [&](int i, int j, Floats u)
            FOVEAL_INLINE { store(u, points + (i * Scheme::points + j) * size + at); });
    store(hn::BitCast(floats, word), signs + at);
  }
}

// Runs of points are filled up to whole vectors, so only the image needs a count.
template <class Scheme, class T, bool Inside, class Count>
HWY_NOINLINE void input_vectors(const Patch patch, int64_t begin, int64_t end, Count count,
                                float* points, int64_t point_stride) {
  for (int64_t c = begin; c < end; c += lanes) {
    transform_square<Scheme, Scheme::points, Scheme::points>(
        [&](int i, int j) FOVEAL_INLINE {
          return Inside || holds(patch, i, j) ? load(pixel<T>(patch, i, j) + c, count) : zeros();
        },
        [&](int i, int j, Floats v)
            FOVEAL_INLINE { store(v, points + (i * Scheme::points + j) * point_stride + c); });
  }
}

template <class Scheme, class T>
void input_of(const Patch& patch, int64_t channels, float* points, int64_t point_stride) {
  const int64_t whole = channels / lanes * lanes;
  const bool inside = holds(patch, 0, 0) && holds(patch, Scheme::points - 1, Scheme::points - 1);
  (inside ? input_vectors<Scheme, T, true, Whole>
          : input_vectors<Scheme, T, false, Whole>)(patch, 0, whole, {}, points, point_stride);
  if (whole < channels) {
    input_vectors<Scheme, T, false>(patch, whole, channels, channels - whole, points, point_stride);
  }
}

template <class Scheme>
void transform_input(const Patch& patch, int64_t channels, float* points, int64_t point_stride) {
  (patch.type == DataType::f32
       ? input_of<Scheme, float>
       : input_of<Scheme, NarrowFloat>)(patch, channels, points, point_stride);
}

// Returns a function that finishes one pixel's sums of the channels from `c` on, and stores them.
template <class T, bool Inside, class Count>
HWY_INLINE auto pixel_writer(const WinogradEpilogue& epilogue, const Patch& out, int64_t c,
                             Count count) {
  const Floats bias = epilogue.bias != nullptr ? load(epilogue.bias + c, count) : zeros();
  return [&epilogue, &out, c, count, bias](int i, int j, Floats y) FOVEAL_INLINE {
    if (!Inside && !holds(out, i, j)) return;
    y += bias;
    const Patch& residual = epilogue.residual;
    if (residual.image != nullptr) {
      y += !has_bf16 || residual.type == DataType::f32
               ? load(pixel<float>(residual, i, j) + c, count)
               : load(pixel<BFloat16>(residual, i, j) + c, count);
    }
    store(clamp(y, splat(epilogue.low), splat(epilogue.high)), pixel<T>(out, i, j) + c, count);
  };
}

// Every point of a row reaches its first or its last output.
template <int Rows, int Outputs>
HWY_INLINE bool stays_finite(const Floats (&half_done)[Rows][Outputs]) {
  // More than the columns' transform can multiply by.
  constexpr float growth = 16;
  Floats sum = half_done[0][0] + half_done[0][Outputs - 1];
  FOVEAL_UNROLL
  for (int i = 1; i < Rows; ++i) sum += half_done[i][0] + half_done[i][Outputs - 1];
  return hn::AllTrue(floats, hn::Abs(sum) < splat(__FLT_MAX__ / growth));
}

template <class Scheme, class T, bool Inside, class Count>
HWY_NOINLINE uint32_t output_vectors(const float* points, int64_t point_stride, int64_t begin,
                                     int64_t end, Count count, const WinogradEpilogue epilogue,
                                     const Patch out) {
  uint32_t unwritten = 0;
  for (int64_t c = begin; c < end; c += lanes) {
    Floats half_done[Scheme::points][Scheme::outputs];
    transform_rows<Scheme>(
        [&](int i, int j)
            FOVEAL_INLINE { return load(points + (i * Scheme::points + j) * point_stride + c); },
        half_done);
    if (HWY_LIKELY(stays_finite(half_done))) {
      transform_columns<Scheme>(half_done, pixel_writer<T, Inside>(epilogue, out, c, count));
    } else {
      unwritten |= 1U << (c / lanes);
    }
  }
  return unwritten;
}

template <class Scheme, class T>
uint32_t output_of(const float* points, int64_t point_stride, int64_t channels,
                   const WinogradEpilogue& epilogue, const Patch& out) {
  const int64_t whole = channels / lanes * lanes;
  const bool inside = holds(out, Scheme::outputs - 1, Scheme::outputs - 1);
  const uint32_t unwritten =
      (inside ? output_vectors<Scheme, T, true, Whole>
              : output_vectors<Scheme, T, false, Whole>)(points, point_stride, 0, whole, {},
                                                         epilogue, out);
  if (whole == channels) return unwritten;
  return unwritten | output_vectors<Scheme, T, false>(points, point_stride, whole, channels,
                                                      channels - whole, epilogue, out);
}

template <class Scheme>
uint32_t transform_output(const float* points, int64_t point_stride, int64_t channels,
                          const WinogradEpilogue& epilogue, const Patch& out) {
  return (out.type == DataType::f32
              ? output_of<Scheme, float>
              : output_of<Scheme, NarrowFloat>)(points, point_stride, channels, epilogue, out);
}

// The weights come back out of their points, so that a model need not keep both.
template <class Scheme>
void convolve_directly(const Patch& x, int64_t channels, const WinogradFilters& filters,
                       int64_t first, int64_t count, const WinogradEpilogue& epilogue,
                       const Patch& out) {
  constexpr int side = Scheme::outputs;
  Floats sums[side * side];
  for (Floats& sum : sums) sum = zeros();
  for (int64_t c = 0; c < channels; ++c) {
    const int64_t at = c * filters.channel_stride + first;
    const Ints signs = hn::BitCast(ints, load(filters.signs + at));
    Floats taps[9];
    transform_square<Scheme, Scheme::points, 3>(
        [&](int i, int j) FOVEAL_INLINE {
          return load(filters.points + (i * Scheme::points + j) * filters.point_stride + at);
        },
        [&](int i, int j, Floats g) FOVEAL_INLINE { taps[i * 3 + j] = g; });
    for (int tap = 0; tap < 9; ++tap) {
      const Floats weight = with_signs(taps[tap], signs, tap);
      for (int place = 0; place < side * side; ++place) {
        const int i = place / side + tap / 3;
        const int j = place % side + tap % 3;
        const Floats value =
            !holds(x, i, j) ? zeros()
            : x.type == DataType::f32
                ? splat(pixel<float>(x, i, j)[c])
                : hn::BitCast(floats, hn::ShiftLeft<16>(constant(pixel<uint16_t>(x, i, j)[c])));
        sums[place] = hn::MulAdd(value, weight, sums[place]);
      }
    }
  }
  const auto write_all = [&](const auto& write) {
    for (int at = 0; at < side * side; ++at) write(at / side, at % side, sums[at]);
  };
  out.type == DataType::f32 ? write_all(pixel_writer<float, false>(epilogue, out, first, count))
                            : write_all(pixel_writer<BFloat16, false>(epilogue, out, first, count));
}

template <class Scheme>
constexpr WinogradTransforms transforms = {transform_weights<Scheme>, transform_input<Scheme>,
                                           transform_output<Scheme>, convolve_directly<Scheme>};

constexpr WinogradKernels table = {transforms<F2>, transforms<F4>};

}  // namespace

template <Isa isa>
const WinogradKernels& WinogradKernels::compiled() {
  return table;
}
template const WinogradKernels& WinogradKernels::compiled<Isa::FOVEAL_ISA>();

}  // namespace foveal::cpu
