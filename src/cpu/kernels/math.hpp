#pragma once

// Transcendental functions of f32 vectors, good to a few units in the last place. The polynomials
// are minimax fits over the stated ranges. NaN gives NaN.

#include "cpu/kernels/simd.hpp"
#include "foveal/ops/elementwise.hpp"

namespace foveal::cpu {
namespace {

constexpr float log2_e = 1.44269504f;
constexpr float ln_2 = 0.693147181f;

// c0 + c1·x + c2·x² + ...
template <class... Rest>
HWY_INLINE Floats polynomial([[maybe_unused]] Floats x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(c0);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(c0));
  }
}

// 2^(n + Shift) for a whole exponent from −127, which gives 0, to 128, which gives ∞.
template <int Shift = 0>
HWY_INLINE Floats power_of_two(Floats n) {
  // The sum leaves the biased exponent in the low bits of the mantissa.
  return hn::BitCast(floats,
                     hn::ShiftLeft<23>(hn::BitCast(ints, n + splat(0x1p23f + 127 + Shift))));
}

// For a result that is rounded to bf16, a relative error of 5e-4 is lost in that rounding.
enum class Accuracy { f32, bf16 };

// 2^(x + Shift), without rounding that sum. Results below 2⁻¹²⁶ may be 0.
template <int Shift = 0, Accuracy Needed = Accuracy::f32>
HWY_INLINE Floats exp2(Floats x) {
  const auto on_unit_interval = [](Floats f, float scale) FOVEAL_INLINE {
    if constexpr (Needed == Accuracy::bf16) {
      return polynomial(f, scale, scale * 0.695116772f, scale * 0.227645096f,
                        scale * 0.0770669551f);
    }
    return polynomial(f, scale, scale * 0.693151312f, scale * 0.24016445f, scale * 0.0557999132f,
                      scale * 0.00901703028f, scale * 0.00186713009f);
  };
#if HWY_TARGET == HWY_AVX3
  const Floats fraction{_mm512_reduce_ps(x.raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
  return {_mm512_scalef_ps(on_unit_interval(fraction, 1 << Shift).raw, x.raw)};
#else
  x = clamp(x, splat(-127 - Shift), splat(128 - Shift));
  const Floats whole = hn::Floor(x);
  return on_unit_interval(x - whole, 1) * power_of_two<Shift>(whole);
#endif
}

// The same to within 8e-7, with fewer multiplications where a register can hold 2^(j/16).
template <int Shift>
HWY_INLINE Floats exp2_by_table(Floats x) {
#if HWY_TARGET == HWY_AVX3
  const __m512 powers =
      _mm512_setr_ps(1.0f, 1.04427378f, 1.09050773f, 1.13878863f, 1.18920712f, 1.24185781f,
                     1.29683955f, 1.35425555f, 1.41421356f, 1.47682615f, 1.54221083f, 1.61049033f,
                     1.68179283f, 1.75625216f, 1.83400809f, 1.91520656f);
  constexpr int down = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
  // The sum rounds x down to sixteenths, and leaves their number in its low bits.
  const __m512 shifted = _mm512_add_round_ps(x.raw, _mm512_set1_ps(0x1.8p19f), down);
  const Floats power{_mm512_permutexvar_ps(_mm512_castps_si512(shifted), powers)};
  const Floats rest{_mm512_reduce_ps(x.raw, 4 << 4 | down)};
  constexpr float scale = 1 << Shift;
  const Floats correction = polynomial(rest, scale, scale * 0.693052987f, scale * 0.245101447f);
  return {_mm512_scalef_ps((power * correction).raw, x.raw)};
#else
  return exp2<Shift>(x);
#endif
}

// eˣ as 2ⁿ·(1 + rest).
struct SplitExp {
  Floats n;
  Floats rest;
};

HWY_INLINE SplitExp split_exp(Floats x) {
  const Floats n = hn::Round(x * splat(log2_e));
  // ln 2 in two parts, the first of which multiplies exactly.
  const Floats r =
      hn::NegMulAdd(n, splat(-2.12194440e-4f), hn::NegMulAdd(n, splat(0.693359375f), x));
  return {n,
          hn::MulAdd(
              r * r,
              polynomial(r, 0.5f, 0.166665455f, 0.0416662904f, 0.00836634585f, 0.00139460024f), r)};
}

HWY_INLINE Floats exp(Floats x) {
  const SplitExp e = split_exp(clamp(x, splat(-104), splat(89)));
  // Two factors reach both the subnormal numbers and the largest.
  const Floats half = hn::Floor(e.n * splat(0.5f));
  return (e.rest + splat(1)) * power_of_two(half) * power_of_two(e.n - half);
}

// eˣ − 1, for x up to 88.
HWY_INLINE Floats expm1(Floats x) {
  const SplitExp e = split_exp(clamp(x, splat(-20), splat(88)));
  const Floats scale = power_of_two(e.n);
  return hn::MulAdd(e.rest, scale, scale - splat(1));
}

HWY_INLINE Floats log(Floats x) {
  const Mask tiny = x < splat(0x1p-126f);
  const Ints bits = hn::BitCast(ints, hn::IfThenElse(tiny, x * splat(0x1p24f), x));
  // x = 2ⁿ·m with m in [√½, √2), and log m = 2·atanh(s).
  const Ints n = hn::ShiftRight<23>(bits - hn::Set(ints, 0x3f3504f3));
  const Floats m = hn::BitCast(floats, bits - hn::ShiftLeft<23>(n));
  const Floats s = (m - splat(1)) / (m + splat(1));
  const Floats exponent = hn::ConvertTo(floats, n) - hn::IfThenElseZero(tiny, splat(24));
  const Floats result = hn::MulAdd(
      exponent, splat(ln_2), s * polynomial(s * s, 2.0f, 0.666667658f, 0.399785523f, 0.298493522f));
  const Floats special = hn::IfThenElse(x == zeros(), splat(-infinity),
                                        hn::IfThenElse(x < zeros(), splat(__builtin_nanf("")), x));
  return hn::IfThenElse(hn::And(x > zeros(), x < splat(infinity)), result, special);
}

// log(1 + x), for a finite x above −1.
HWY_INLINE Floats log1p(Floats x) {
  const Floats sum = x + splat(1);
  return log(sum) + (x - (sum - splat(1))) / sum;
}

HWY_INLINE Floats sigmoid(Floats x) { return splat(1) / (splat(1) + exp2(x * splat(-log2_e))); }

template <Accuracy Needed = Accuracy::f32>
HWY_INLINE Floats silu(Floats x) {
  const Floats divisor = splat(1) + exp2<0, Needed>(x * splat(-log2_e));
  // Only AVX-512 estimates a reciprocal to 14 bits.
  if (Needed == Accuracy::bf16 && this_isa == Isa::avx512) {
    return x * hn::ApproximateReciprocal(divisor);
  }
  return x / divisor;
}

HWY_INLINE Floats hard_swish(Floats x) {
  return x * clamp(hn::MulAdd(x, splat(1.0f / 6), splat(0.5f)), zeros(), splat(1));
}

HWY_INLINE Floats tanh(Floats x) {
  const Floats e = expm1(hn::Abs(x) * splat(-2));
  return hn::CopySign(e / (e + splat(2)), x);
}

HWY_INLINE Floats erf(Floats x) {
  const Floats a = at_most(hn::Abs(x), splat(4));
  // The polynomial is log2(erfc a) / a.
  const Floats p = polynomial(a, -1.62790711f, -0.918441896f, -0.148347282f, 0.0279441024f,
                              -0.000419500336f, -0.00169843926f, 0.000504891103f, -5.16689215e-05f);
  return hn::CopySign(expm1(a * p * splat(ln_2)), x);
}

// max(x, 0) − |x|·erfc(|x|/√2)/2, which needs no division.
template <Accuracy Needed = Accuracy::f32>
HWY_INLINE Floats gelu(Floats x) {
  const Floats a = at_most(hn::Abs(x), splat(6));
  const Floats log2_half_erfc =
      Needed == Accuracy::bf16
          ? polynomial(a, -1.0f, -1.14633468f, -0.470895643f, -0.0435743353f, 0.00459385284f,
                       -0.000209459809f)
          : polynomial(a, -1.0f, -1.15111486f, -0.459109976f, -0.0528185634f, 0.00754917008f,
                       -0.000517610666f, -2.64788712e-05f, 5.52702995e-06f);
  return hn::NegMulAdd(a, exp2<0, Needed>(log2_half_erfc), at_least(x, zeros()));
}

// Calls `use(function)` with one of the activations that products apply in their registers. Any
// other kind gives the clamp.
template <class Use>
HWY_INLINE void with_curve(UnaryKind kind, float low, float high, bool gives_bf16, const Use& use) {
  if (kind == UnaryKind::gelu) {
    return gives_bf16 ? use([](Floats x) FOVEAL_INLINE { return gelu<Accuracy::bf16>(x); })
                      : use([](Floats x) FOVEAL_INLINE { return gelu(x); });
  }
  if (kind == UnaryKind::silu) {
    return gives_bf16 ? use([](Floats x) FOVEAL_INLINE { return silu<Accuracy::bf16>(x); })
                      : use([](Floats x) FOVEAL_INLINE { return silu(x); });
  }
  if (kind == UnaryKind::hard_swish) {
    return use([](Floats x) FOVEAL_INLINE { return hard_swish(x); });
  }
  use([&](Floats x) FOVEAL_INLINE { return clamp(x, splat(low), splat(high)); });
}

}  // namespace
}  // namespace foveal::cpu
