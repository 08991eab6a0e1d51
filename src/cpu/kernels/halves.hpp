#pragma once

// The 16-bit float formats, and loads and stores of any type as floats.

#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {
namespace {

constexpr hn::Rebind<uint16_t, decltype(floats)> halves;

HWY_INLINE Ints constant(int32_t value) { return hn::Set(ints, value); }
HWY_INLINE Ints load_bits(const uint16_t* from) {
  return hn::PromoteTo(ints, hn::LoadU(halves, from));
}
HWY_INLINE void store_bits(Ints bits, uint16_t* to) {
  hn::StoreU(hn::DemoteTo(halves, bits), halves, to);
}
HWY_INLINE Ints choose(Mask mask, Ints yes, Ints no) {
  return hn::IfThenElse(hn::RebindMask(ints, mask), yes, no);
}

// Drops the low Count bits, rounding half to even.
template <int Count>
HWY_INLINE Ints round_off(Ints bits) {
  return hn::ShiftRight<Count>(bits + constant((1 << (Count - 1)) - 1) +
                               (hn::ShiftRight<Count>(bits) & constant(1)));
}

// Whether this is compiled for a CPU that multiplies bf16. Those also round to it in one
// instruction, which takes subnormal numbers for 0.
[[maybe_unused]] constexpr bool has_bf16 = has_bf16_products(Isa::FOVEAL_ISA);
// Only those get maps of bf16, so the others need no code for them.
using NarrowFloat = std::conditional_t<has_bf16, BFloat16, float>;

using Halves = hn::Vec<decltype(halves)>;

HWY_INLINE Floats from_bf16(Halves v) {
#if HWY_TARGET == HWY_AVX3
  const Ints order = hn::ShiftLeft<16>(hn::Iota(ints, 0));
  return {_mm512_castsi512_ps(
      _mm512_maskz_permutexvar_epi16(0xaaaaaaaa, order.raw, _mm512_castsi256_si512(v.raw)))};
#else
  return hn::BitCast(floats, hn::ShiftLeft<16>(hn::PromoteTo(ints, v)));
#endif
}

HWY_INLINE Halves to_bf16(Floats v) {
#if defined(__AVX512BF16__)
  Halves result;
  asm("vcvtneps2bf16 %1, %0" : "=v"(result.raw) : "v"(v.raw));
  return result;
#elif defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC)
  Halves result;
  asm("bfcvtn %0.4h, %1.4s" : "=w"(result.raw) : "w"(v.raw));
  return result;
#else
  return hn::DemoteTo(halves, choose(hn::IsNaN(v), constant(0x7fc0),
                                     round_off<16>(hn::BitCast(ints, v)) & constant(0xffff)));
#endif
}

HWY_INLINE Words to_bf16(Floats first, Floats second) {
#if defined(__AVX512BF16__)
  Words result;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(result.raw) : "v"(first.raw), "v"(second.raw));
  return result;
#else
  return hn::Combine(words, to_bf16(second), to_bf16(first));
#endif
}

struct BrainFloat {
  using Stored = uint16_t;
  static HWY_INLINE Floats read(const Stored* from, IntegerScale /*unused*/) {
    return from_bf16(hn::LoadU(halves, from));
  }
  static HWY_INLINE void write(Floats v, Stored* to, IntegerScale /*unused*/) {
    hn::StoreU(to_bf16(v), halves, to);
  }
};

struct HalfFloat {
  using Stored = uint16_t;
#if HWY_TARGET == HWY_SSE4
  // Without F16C, Highway's conversions mishandle ∞ and NaN, and truncate.
  static constexpr int32_t bias_gap = (127 - 15) << 23;
  static HWY_INLINE Floats read(const Stored* from, IntegerScale /*unused*/) {
    const Ints bits = load_bits(from);
    const Ints size = bits & constant(0x7fff);
    const Ints normal =
        hn::ShiftLeft<13>(size) +
        hn::IfThenElse(size > constant(0x7bff), constant(2 * bias_gap), constant(bias_gap));
    const Ints subnormal = hn::BitCast(ints, hn::ConvertTo(floats, size) * splat(0x1p-24f));
    return hn::BitCast(floats, hn::IfThenElse(size < constant(0x400), subnormal, normal) |
                                   hn::ShiftLeft<16>(bits ^ size));
  }
  static HWY_INLINE void write(Floats v, Stored* to, IntegerScale /*unused*/) {
    const Floats size = hn::Min(hn::Abs(v), splat(65536));
    const Ints bits = choose(size < splat(0x1p-14f), hn::NearestInt(size * splat(0x1p24f)),
                             round_off<13>(hn::BitCast(ints, size) - constant(bias_gap)));
    store_bits(choose(hn::IsNaN(v), constant(0x7e00), bits) |
                   (hn::ShiftRight<16>(hn::BitCast(ints, v)) & constant(0x8000)),
               to);
  }
#else
  static constexpr hn::Rebind<hwy::float16_t, decltype(floats)> tag{};
  static HWY_INLINE Floats read(const Stored* from, IntegerScale /*unused*/) {
    return hn::PromoteTo(floats, hn::BitCast(tag, hn::LoadU(halves, from)));
  }
  static HWY_INLINE void write(Floats v, Stored* to, IntegerScale /*unused*/) {
    hn::StoreU(hn::BitCast(halves, hn::DemoteTo(tag, v)), halves, to);
  }
#endif
};

// The first `count` lanes, and zeros.
template <class Format>
HWY_INLINE Floats read_first(const typename Format::Stored* from, int64_t count,
                             IntegerScale mapping = {}) {
  if (count == lanes) return Format::read(from, mapping);
  typename Format::Stored tail[lanes] = {};
  std::memcpy(tail, from, count * sizeof *from);
  return Format::read(tail, mapping);
}

// As load() and store() of floats.
template <class D>
HWY_INLINE hn::Vec<D> get_lanes(D tag, const void* from, Whole /*count*/) {
  return hn::LoadU(tag, static_cast<const hn::TFromD<D>*>(from));
}
template <class D>
HWY_INLINE hn::Vec<D> get_lanes(D tag, const void* from, int64_t count) {
  if (this_isa != Isa::avx512 && count == lanes) return get_lanes(tag, from, Whole{});
  return get(tag, static_cast<const hn::TFromD<D>*>(from), count);
}
template <class D, class Count>
HWY_INLINE void put_lanes(hn::Vec<D> v, D tag, void* to, Count count) {
  auto* elements = static_cast<hn::TFromD<D>*>(to);
  const bool is_whole = std::is_same_v<Count, Whole> || (this_isa != Isa::avx512 && count == lanes);
  is_whole ? put(v, tag, elements)
           : put(v, tag, elements, int64_t{hn::MaxLanes(D())} - lanes + count);
}

template <class Count = Whole>
HWY_INLINE Floats load(const BFloat16* from, Count count = {}) {
  return from_bf16(get_lanes(halves, from, count));
}
template <class Count = Whole>
HWY_INLINE Floats load(const Float16* from, Count count = {}) {
  return read_first<HalfFloat>(reinterpret_cast<const uint16_t*>(from), count);
}
template <class T, class Count = Whole>
requires(std::is_integral_v<T> && sizeof(T) == 1) HWY_INLINE Floats
    load(const T* from, Count count = {}) {
  return hn::ConvertTo(
      floats, hn::PromoteTo(ints, get_lanes(hn::Rebind<T, decltype(floats)>(), from, count)));
}

template <class Count = Whole>
HWY_INLINE void store(Floats v, BFloat16* to, Count count = {}) {
  put_lanes(to_bf16(v), halves, to, count);
}
// `count` is of the second.
template <class Count>
HWY_INLINE void store_pair(Floats first, Floats second, BFloat16* to, Count count) {
  put_lanes(to_bf16(first, second), words, to, count);
}

// Calls `visit` with a null pointer to the elements of f32, bf16 or f16.
template <class Visit>
HWY_INLINE void visit_floats(DataType type, const Visit& visit) {
  if (type == DataType::f32) return visit(static_cast<const float*>(nullptr));
  if (type == DataType::bf16) return visit(static_cast<const BFloat16*>(nullptr));
  visit(static_cast<const Float16*>(nullptr));
}

}  // namespace
}  // namespace foveal::cpu
