#include "cpu/kernels/winograd.hpp"

#include "cpu/kernels/simd.hpp"

namespace foveal::cpu {

namespace {

// Each scheme gives its three transforms along one axis: G, Bᵀ and Aᵀ.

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
};

// Transforms a square along both axes, from `read(row, column)` to `write(row, column, value)`.
template <class Scheme, int From, int To, class Read, class Write>
HWY_INLINE void transform_square(const Read& read, const Write& write) {
  Floats half_done[From][To];
  FOVEAL_UNROLL
  for (int i = 0; i < From; ++i) {
    Floats row[From];
    FOVEAL_UNROLL
    for (int j = 0; j < From; ++j) row[j] = read(i, j);
    Scheme::transform(row, half_done[i]);
  }
  FOVEAL_UNROLL
  for (int j = 0; j < To; ++j) {
    Floats column[From];
    Floats result[To];
    FOVEAL_UNROLL
    for (int i = 0; i < From; ++i) column[i] = half_done[i][j];
    Scheme::transform(column, result);
    FOVEAL_UNROLL
    for (int i = 0; i < To; ++i) write(i, j, result[i]);
  }
}

template <class Float>
HWY_INLINE bool holds(const Patch<Float>& patch, int64_t i, int64_t j) {
  return static_cast<uint64_t>(patch.top + i) < static_cast<uint64_t>(patch.height) &&
         static_cast<uint64_t>(patch.left + j) < static_cast<uint64_t>(patch.width);
}

template <class Float>
HWY_INLINE Float* pixel(const Patch<Float>& patch, int64_t i, int64_t j) {
  return patch.image + ((patch.top + i) * patch.row_stride + (patch.left + j) * patch.pixel_stride);
}

template <class Scheme>
void transform_weights(const float* taps, int64_t size, float* points) {
  for (int64_t at = 0; at < size; at += lanes) {
    transform_square<Scheme, 3, Scheme::points>(
        [&](int i, int j) FOVEAL_INLINE { return load(taps + (i * 3 + j) * size + at); },
        [&](int i, int j, Floats u)
            FOVEAL_INLINE { store(u, points + (i * Scheme::points + j) * size + at); });
  }
}

// Runs of points are filled up to whole vectors, so only the image needs a count.
template <class Scheme, bool Inside, class Count>
HWY_NOINLINE void input_vectors(const Patch<const float> patch, int64_t begin, int64_t end,
                                Count count, float* points, int64_t point_stride) {
  for (int64_t c = begin; c < end; c += lanes) {
    transform_square<Scheme, Scheme::points, Scheme::points>(
        [&](int i, int j) FOVEAL_INLINE {
          return Inside || holds(patch, i, j) ? load(pixel(patch, i, j) + c, count) : zeros();
        },
        [&](int i, int j, Floats v)
            FOVEAL_INLINE { store(v, points + (i * Scheme::points + j) * point_stride + c); });
  }
}

template <class Scheme>
void transform_input(const Patch<const float>& patch, int64_t channels, float* points,
                     int64_t point_stride) {
  const int64_t whole = channels / lanes * lanes;
  const bool inside = holds(patch, 0, 0) && holds(patch, Scheme::points - 1, Scheme::points - 1);
  (inside ? input_vectors<Scheme, true, Whole>
          : input_vectors<Scheme, false, Whole>)(patch, 0, whole, {}, points, point_stride);
  if (whole < channels) {
    input_vectors<Scheme, false>(patch, whole, channels, channels - whole, points, point_stride);
  }
}

template <class Scheme, bool Inside, class Count>
HWY_NOINLINE void output_vectors(const float* points, int64_t point_stride, int64_t begin,
                                 int64_t end, Count count, const WinogradEpilogue epilogue,
                                 const Patch<float> out) {
  for (int64_t c = begin; c < end; c += lanes) {
    const Floats bias = epilogue.bias != nullptr ? load(epilogue.bias + c, count) : zeros();
    transform_square<Scheme, Scheme::points, Scheme::outputs>(
        [&](int i, int j)
            FOVEAL_INLINE { return load(points + (i * Scheme::points + j) * point_stride + c); },
        [&](int i, int j, Floats y) FOVEAL_INLINE {
          if (!Inside && !holds(out, i, j)) return;
          y += bias;
          if (epilogue.residual.image != nullptr) {
            y += load(pixel(epilogue.residual, i, j) + c, count);
          }
          store(clamp(y, splat(epilogue.low), splat(epilogue.high)), pixel(out, i, j) + c, count);
        });
  }
}

template <class Scheme>
void transform_output(const float* points, int64_t point_stride, int64_t channels,
                      const WinogradEpilogue& epilogue, const Patch<float>& out) {
  const int64_t whole = channels / lanes * lanes;
  const bool inside = holds(out, Scheme::outputs - 1, Scheme::outputs - 1);
  (inside
       ? output_vectors<Scheme, true, Whole>
       : output_vectors<Scheme, false, Whole>)(points, point_stride, 0, whole, {}, epilogue, out);
  if (whole < channels) {
    output_vectors<Scheme, false>(points, point_stride, whole, channels, channels - whole, epilogue,
                                  out);
  }
}

template <class Scheme>
constexpr WinogradTransforms transforms = {transform_weights<Scheme>, transform_input<Scheme>,
                                           transform_output<Scheme>};

constexpr WinogradKernels table = {transforms<F2>, transforms<F4>};

}  // namespace

template <Isa isa>
const WinogradKernels& WinogradKernels::compiled() {
  return table;
}
template const WinogradKernels& WinogradKernels::compiled<this_isa>();

}  // namespace foveal::cpu
