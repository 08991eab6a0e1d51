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

template <class T>
struct Integer {
  using Stored = T;
  static constexpr hn::Rebind<T, decltype(floats)> tag{};
  static HWY_INLINE Floats read(const T* from, IntegerScale mapping) {
    return (hn::ConvertTo(floats, hn::PromoteTo(ints, hn::LoadU(tag, from))) -
            splat(mapping.zero_point)) *
           splat(mapping.scale);
  }
  static HWY_INLINE void write(Floats v, T* to, IntegerScale mapping) {
    const Floats steps = hn::IfThenZeroElse(hn::IsNaN(v), v / splat(mapping.scale));
    const Floats whole =
        (mapping.truncate ? hn::Trunc(steps) : hn::Round(steps)) + splat(mapping.zero_point);
    hn::StoreU(hn::DemoteTo(tag, hn::NearestInt(clamp(whole, splat(hwy::LimitsMin<T>()),
                                                      splat(hwy::LimitsMax<T>())))),
               tag, to);
  }
};

template <class Format>
struct Widen {
  static void row(const void* source, void* destination, int64_t size, const IntegerScale& given) {
    const IntegerScale mapping = given;
    const auto* from = static_cast<const typename Format::Stored*>(source);
    auto* to = static_cast<float*>(destination);
    int64_t i = 0;
    for (; i + lanes <= size; i += lanes) store(Format::read(from + i, mapping), to + i);
    if (i == size) return;
    typename Format::Stored tail[lanes] = {};
    std::memcpy(tail, from + i, (size - i) * sizeof *from);
    store(Format::read(tail, mapping), to + i, size - i);
  }
};

template <class Format>
struct Narrow {
  static void row(const void* source, void* destination, int64_t size, const IntegerScale& given) {
    const IntegerScale mapping = given;
    const auto* from = static_cast<const float*>(source);
    auto* to = static_cast<typename Format::Stored*>(destination);
    int64_t i = 0;
    for (; i + lanes <= size; i += lanes) Format::write(load(from + i), to + i, mapping);
    if (i == size) return;
    typename Format::Stored tail[lanes];
    Format::write(load(from + i, size - i), tail, mapping);
    std::memcpy(to + i, tail, (size - i) * sizeof *to);
  }
};

template <template <class> class Direction>
ConvertRow row_for(DataType type) {
  switch (type) {
    case DataType::f16: return Direction<HalfFloat>::row;
    case DataType::bf16: return Direction<BrainFloat>::row;
    case DataType::i8: return Direction<Integer<int8_t>>::row;
    case DataType::u8: return Direction<Integer<uint8_t>>::row;
    case DataType::i16: return Direction<Integer<int16_t>>::row;
    case DataType::u16: return Direction<Integer<uint16_t>>::row;
    default: return nullptr;
  }
}

constexpr auto to_f32 = row_for<Widen>;
constexpr auto from_f32 = row_for<Narrow>;

constexpr ConvertKernels table = {to_f32, from_f32};

}  // namespace

template <Isa isa>
const ConvertKernels& ConvertKernels::compiled() {
  return table;
}
template const ConvertKernels& ConvertKernels::compiled<this_isa>();

}  // namespace foveal::cpu
