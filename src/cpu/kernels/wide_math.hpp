#pragma once

// The functions of math.hpp for f64, and the trigonometric ones for both widths. Highway's hold
// within a range each, and the C library takes the lanes beyond it.

#include <hwy/contrib/math/math-inl.h>
#include <math.h>  // NOLINT(modernize-deprecated-headers): <cmath>'s functions are inline.

#include "cpu/kernels/math.hpp"
#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {
namespace {

constexpr Tag<double> doubles;
using Doubles = Vector<double>;

template <class V>
using Lane = hn::TFromD<hn::DFromV<V>>;

// A vector of the same type.
template <class V>
HWY_INLINE V like(V /*example*/, double value) {
  return hn::Set(hn::DFromV<V>(), static_cast<Lane<V>>(value));
}

// Replaces the lanes that are not `done` with function(a, b).
template <class V, class M, class Function>
__attribute__((noinline)) V redo_lanes(V result, M done, V a, V b, Function function) {
  constexpr hn::DFromV<V> tag;
  Lane<V> values[3][lanes_for<Lane<V>>];
  put(result, tag, values[0]);
  put(a, tag, values[1]);
  put(b, tag, values[2]);
  for (uint64_t left = mask_bits(tag, hn::Not(done)); left != 0; left &= left - 1) {
    const int i = __builtin_ctzll(left);
    values[0][i] = static_cast<Lane<V>>(function(values[1][i], values[2][i]));
  }
  return get(tag, values[0]);
}

template <class V, class M>
HWY_INLINE V or_else(V result, M done, V a, V b, double (*function)(double, double)) {
  return hn::AllTrue(hn::DFromV<V>(), done) ? result : redo_lanes(result, done, a, b, function);
}

// `result` where x lies from `low` to `high`.
template <double (*Function)(double), class V>
HWY_INLINE V within(V x, double low, double high, V result) {
  return or_else(result, hn::And(x >= like(x, low), x <= like(x, high)), x, x,
                 [](double value, double /*again*/) { return Function(value); });
}

// Beyond these, Highway's reduction of angles loses digits, and exponentials overflow.
constexpr double max_angle = 39000;
template <class V>
constexpr double max_exponent = sizeof(Lane<V>) == 4 ? 80 : 700;
// Its square is finite in both widths.
constexpr double large = 1e18;

#define FOVEAL_BY_HIGHWAY(name, Name, low, high)                       \
  template <class V>                                                   \
  HWY_INLINE V name(V x) {                                             \
    return within<::name>(x, low, high, hn::Name(hn::DFromV<V>(), x)); \
  }
FOVEAL_BY_HIGHWAY(sin, Sin, -max_angle, max_angle)
FOVEAL_BY_HIGHWAY(cos, Cos, -max_angle, max_angle)
FOVEAL_BY_HIGHWAY(asin, Asin, -1, 1)
FOVEAL_BY_HIGHWAY(acos, Acos, -1, 1)
FOVEAL_BY_HIGHWAY(atan, Atan, -large, large)
FOVEAL_BY_HIGHWAY(sinh, Sinh, -max_exponent<V>, max_exponent<V>)
FOVEAL_BY_HIGHWAY(asinh, Asinh, -large, large)
FOVEAL_BY_HIGHWAY(acosh, Acosh, 1, large)
FOVEAL_BY_HIGHWAY(atanh, Atanh, -0.9999, 0.9999)
// For f32, math.hpp's own are the better match.
FOVEAL_BY_HIGHWAY(exp, Exp, -max_exponent<V>, max_exponent<V>)
FOVEAL_BY_HIGHWAY(expm1, Expm1, -max_exponent<V>, max_exponent<V>)
FOVEAL_BY_HIGHWAY(log, Log, 1e-300, 1e300)
FOVEAL_BY_HIGHWAY(log1p, Log1p, -0.9999, 1e300)
FOVEAL_BY_HIGHWAY(tanh, Tanh, -large, large)
#undef FOVEAL_BY_HIGHWAY

template <class V>
HWY_INLINE V tan(V x) {
  const hn::DFromV<V> tag;
  return within<::tan>(x, -max_angle, max_angle, hn::Sin(tag, x) / hn::Cos(tag, x));
}

template <class V>
HWY_INLINE V cosh(V x) {
  const V half = like(x, 0.5);
  const V e = exp(hn::Min(hn::Abs(x), like(x, max_exponent<V>)));
  return within<::cosh>(x, -max_exponent<V>, max_exponent<V>, hn::MulAdd(e, half, half / e));
}

HWY_INLINE Doubles at_least(Doubles v, Doubles low) { return hn::IfThenElse(v < low, low, v); }
HWY_INLINE Doubles at_most(Doubles v, Doubles high) { return hn::IfThenElse(v > high, high, v); }
HWY_INLINE Doubles clamp(Doubles v, Doubles low, Doubles high) {
  return at_most(at_least(v, low), high);
}
HWY_INLINE Doubles maximum(Doubles a, Doubles b) {
  return hn::IfThenElse(hn::Or(a > b, hn::IsNaN(a)), a, b);
}
HWY_INLINE Doubles minimum(Doubles a, Doubles b) {
  return hn::IfThenElse(hn::Or(a < b, hn::IsNaN(a)), a, b);
}

// Of e^−|x|, which keeps the subnormal results.
HWY_INLINE Doubles sigmoid(Doubles x) {
  const Doubles e = exp(hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(x < like(x, 0), e, like(x, 1)) / (like(x, 1) + e);
}
HWY_INLINE Doubles silu(Doubles x) { return x * sigmoid(x); }
HWY_INLINE Doubles hard_swish(Doubles x) {
  return x * clamp(x + like(x, 3), like(x, 0), like(x, 6)) / like(x, 6);
}

// With the highest power's coefficient first.
template <size_t Count>
HWY_INLINE Doubles polynomial(Doubles x, const double (&fit)[Count]) {
  Doubles sum = like(x, fit[0]);
  FOVEAL_UNROLL
  for (size_t i = 1; i < Count; ++i) sum = hn::MulAdd(sum, x, like(x, fit[i]));
  return sum;
}

constexpr double max_erfc = 26;

// From 0 to max_erfc.
HWY_INLINE Doubles erfc_of_positive(Doubles x) {
  // A Chebyshev fit of (1 + 2x) e^x² erfc(x), in (x − 4) / (x + 4).
  constexpr double fit[] = {
      -8.726365229705868e-09, -8.928440977821447e-09,  1.0184559081272259e-07,
      5.761093222879293e-08,  -8.195351790821274e-07,  3.110847370574784e-07,
      5.7079052669642965e-06, -1.1232625341083388e-05, -2.4399322438050328e-05,
      0.00015062579870987305, -0.00019925642776655393, -0.0007577743151959486,
      0.005031969892028011,   -0.016197733898074978,   0.0371675155503547,
      -0.06633036582680381,   0.09373283499741668,     -0.10103906603561552,
      0.06809705425472076,    0.015379652102606946,    -0.13962111684056275,
      1.2329951186255526};
  // The square of x's first digits is exact, and what it leaves needs only a short series.
  constexpr double series[] = {1. / 6, 0.5, 1, 1};
  const Doubles high = (x + like(x, 0x1p32)) - like(x, 0x1p32);
  const Doubles bell =
      hn::Exp(doubles, hn::Neg(high * high)) * polynomial((high - x) * (high + x), series);
  return bell * polynomial((x - like(x, 4)) / (x + like(x, 4)), fit) / (x + x + like(x, 1));
}

HWY_INLINE Doubles erf(Doubles x) {
  // Likewise of erf(x) / x up to a half, in x².
  constexpr double fit[] = {1.4725865480556744e-06, -1.4845849259707869e-05, 0.00012053335124353741,
                            -0.0008548297753674966, 0.00522397737302147,     -0.026866170632887928,
                            0.11283791670925353,    -0.37612638903183476,    1.1283791670955126};
  const Doubles size = at_most(hn::Abs(x), like(x, 6));
  return hn::IfThenElse(size >= like(x, 0.5), hn::CopySign(like(x, 1) - erfc_of_positive(size), x),
                        x * polynomial(x * x, fit));
}
HWY_INLINE Doubles gelu(Doubles x) {
  const Doubles z = x * like(x, -M_SQRT1_2);
  const Doubles tail = erfc_of_positive(hn::Min(hn::Abs(z), like(x, max_erfc)));
  const Doubles twice = hn::IfThenElse(z < like(x, 0), like(x, 2) - tail, tail);
  return like(x, 0.5) * x * within<::erfc>(z, -HUGE_VAL, max_erfc, twice);
}

// A fused multiply-add leaves the exact rest, if the quotient is a whole number of this type.
template <class V>
HWY_INLINE V fmod(V a, V b) {
  const V x = hn::Abs(a);
  const V y = hn::Abs(b);
  const V quotient = hn::Floor(x / y);
  const V rest = hn::NegMulAdd(quotient, y, x);
  const double most = this_isa == Isa::sse4 ? 0 : sizeof(Lane<V>) == 4 ? 0x1p23 : 0x1p52;
  return or_else(hn::CopySign(rest + hn::IfThenElseZero(rest < like(x, 0), y), a),
                 hn::And(quotient < like(x, most), y < like(x, infinity)), a, b, ::fmod);
}

// Logarithms of the same width would lose digits, so f64 has only its squares in vectors.
HWY_INLINE Doubles power(Doubles a, Doubles b) {
  return or_else(a * a, b == like(b, 2), a, b, ::pow);
}

HWY_INLINE Floats power(Floats a, Floats b) {
  const Mask squares = b == splat(2);
  if (hn::AllTrue(floats, squares)) return a * a;
  constexpr hn::Half<Tag<float>> half;
  const auto in_doubles = [&](auto base, auto exponent) FOVEAL_INLINE {
    const Doubles scaled =
        hn::PromoteTo(doubles, exponent) * hn::Log(doubles, hn::Abs(hn::PromoteTo(doubles, base)));
    return hn::DemoteTo(half, hn::Exp(doubles, hn::Min(scaled, like(scaled, 100))));
  };
  const Floats size =
      hn::Combine(floats, in_doubles(hn::UpperHalf(half, a), hn::UpperHalf(half, b)),
                  in_doubles(hn::LowerHalf(half, a), hn::LowerHalf(half, b)));
  const Mask is_even = hn::Floor(b * splat(0.5f)) * splat(2) == b;
  const Mask is_real = hn::Or(a > zeros(), hn::And(a < zeros(), hn::Floor(b) == b));
  const Floats result = hn::IfThenElse(is_even, size, hn::CopySign(size, a));
  return or_else(hn::IfThenElse(squares, a * a, result),
                 hn::And(is_real, hn::Abs(a) + hn::Abs(b) < splat(infinity)), a, b, ::pow);
}

}  // namespace
}  // namespace foveal::cpu
