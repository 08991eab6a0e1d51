#pragma once

// The 16-bit float formats.

#include "cpu/kernels/convert.hpp"
#include "cpu/kernels/simd.hpp"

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

struct BrainFloat {
  using Stored = uint16_t;
  static HWY_INLINE Floats read(const Stored* from, IntegerScale /*unused*/) {
    return hn::BitCast(floats, hn::ShiftLeft<16>(load_bits(from)));
  }
  static HWY_INLINE void write(Floats v, Stored* to, IntegerScale /*unused*/) {
    store_bits(choose(hn::IsNaN(v), constant(0x7fc0),
                      round_off<16>(hn::BitCast(ints, v)) & constant(0xffff)),
               to);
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

}  // namespace
}  // namespace foveal::cpu
