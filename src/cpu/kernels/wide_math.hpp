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
// Highway has neither.
HWY_INLINE Doubles erf(Doubles x) { return within<::erf>(x, 0, 0, x); }
HWY_INLINE Doubles gelu(Doubles x) {
  return like(x, 0.5) * x * within<::erfc>(x * like(x, -M_SQRT1_2), 0, 0, like(x, 1));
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
