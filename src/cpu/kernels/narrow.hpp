#pragma once

// Vectors of bytes and 16-bit words, and moving between them and wider lanes.

#include "cpu/kernels/simd.hpp"
#include "foveal/data_type.hpp"

namespace foveal::cpu {
namespace {

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
constexpr int64_t lanes_for = 4 * lanes / int64_t{sizeof(T)};

constexpr Tag<uint8_t> bytes;
constexpr Tag<uint16_t> words;
constexpr Tag<int16_t> shorts;
using Bytes = Vector<uint8_t>;
using Words = Vector<uint16_t>;
using Shorts = Vector<int16_t>;

// A count of elements that is enough for any load or store. Other counts are int64_t, and may be
// below 0 or above a vector's length.
struct Plenty {
  constexpr Plenty operator-(int64_t /*used*/) const { return {}; }
  constexpr Plenty operator*(int64_t /*factor*/) const { return {}; }
  constexpr Plenty operator/(int64_t /*divisor*/) const { return {}; }
};

// Out of line, since only the ends of rows come here.
[[maybe_unused]] __attribute__((noinline)) void copy_up_to(void* to, const void* from, int64_t size,
                                                           int64_t limit) {
  if (size > 0) std::memcpy(to, from, lesser(size, limit));
}

HWY_INLINE uint64_t low_bits(int64_t count) {
#if HWY_TARGET == HWY_AVX3
  // Without branches, so that it leaves the loops in which the count does not change.
  return _bzhi_u64(~uint64_t{0}, lesser(count < 0 ? 0 : count, 64));
#else
  return count >= 64 ? ~uint64_t{0} : count <= 0 ? 0 : (uint64_t{1} << count) - 1;
#endif
}

template <class D>
HWY_INLINE hn::Vec<D> get(D tag, const hn::TFromD<D>* from, Plenty /*count*/ = {}) {
  hn::Vec<D> v = hn::LoadU(tag, from);
#if defined(__x86_64__)
  // GCC would load it again for each use, which is dear when it straddles cache lines.
  if constexpr (hn::MaxLanes(D()) * sizeof(*from) == 4 * lanes) asm("" : "+v"(v.raw));
#endif
  return v;
}

// The first `count` elements, and zeros.
template <class D>
HWY_INLINE hn::Vec<D> get(D tag, const hn::TFromD<D>* from, int64_t count) {
  constexpr int64_t element = sizeof(*from);
  constexpr int64_t size = hn::MaxLanes(D()) * element;
#if HWY_TARGET == HWY_AVX3
  using Raw = hn::Vec<hn::Repartition<uint8_t, D>>;
  const uint64_t mask = low_bits(count * element);
  if constexpr (size == 64) return hn::BitCast(tag, Raw{_mm512_maskz_loadu_epi8(mask, from)});
  if constexpr (size == 32) return hn::BitCast(tag, Raw{_mm256_maskz_loadu_epi8(mask, from)});
  if constexpr (size == 16) return hn::BitCast(tag, Raw{_mm_maskz_loadu_epi8(mask, from)});
#endif
  hn::TFromD<D> part[hn::MaxLanes(D())] = {};
  copy_up_to(part, from, count * element, size);
  return hn::LoadU(tag, part);
}

template <class D>
HWY_INLINE void put(hn::Vec<D> v, D tag, hn::TFromD<D>* to, Plenty /*count*/ = {}) {
  hn::StoreU(v, tag, to);
}

template <class D>
HWY_INLINE void put(hn::Vec<D> v, D tag, hn::TFromD<D>* to, int64_t count) {
  constexpr int64_t element = sizeof(*to);
  constexpr int64_t size = hn::MaxLanes(D()) * element;
#if HWY_TARGET == HWY_AVX3
  const auto raw = hn::BitCast(hn::Repartition<uint8_t, D>(), v).raw;
  if constexpr (size == 64) return _mm512_mask_storeu_epi8(to, low_bits(count * element), raw);
  if constexpr (size == 32) return _mm256_mask_storeu_epi8(to, low_bits(count * element), raw);
  if constexpr (size == 16) return _mm_mask_storeu_epi8(to, low_bits(count * element), raw);
#endif
  hn::TFromD<D> part[hn::MaxLanes(D())];
  hn::StoreU(v, tag, part);
  copy_up_to(to, part, count * element, size);
}

// Asks for what a loop over so many vectors will reach a little later. The hardware does not look
// past the end of a page.
template <int Vectors>
HWY_INLINE void fetch_ahead(const void* place) {
  FOVEAL_UNROLL
  for (uintptr_t i = 0; i < Vectors * 4 * lanes; i += 64) {
    __builtin_prefetch(
        reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(place) + 2048 + i));
  }
}

// Calls `body(i, count)` for each Step elements of [0, size).
template <int64_t Step, class Body>
HWY_INLINE void for_each_block(int64_t size, const Body& body) {
  int64_t i = 0;
  for (; i + Step <= size; i += Step) body(i, Plenty{});
  if (i < size) body(i, size - i);
}

// The same with a last block that overlaps the one before, which is faster. The body must not write
// what it reads.
template <int64_t Step, class Body>
HWY_INLINE void cover(int64_t size, const Body& body) {
  if (size < Step) return body(0, size);
  for (int64_t i = 0; i < size; i += Step) body(lesser(i, size - Step), Plenty{});
}

// Loads into wider lanes.
template <class Wide, class T, class Count = Plenty>
HWY_INLINE Vector<Wide> widen(const T* from, Count count = {}) {
  if constexpr (std::is_same_v<Wide, T>) {
    return get(Tag<T>(), from, count);
  } else if constexpr (std::is_same_v<Wide, float>) {
    return hn::ConvertTo(floats, widen<int32_t>(from, count));
  } else {
    return hn::PromoteTo(Tag<Wide>(), get(hn::Rebind<T, Tag<Wide>>(), from, count));
  }
}

#if HWY_TARGET == HWY_AVX3
#define FOVEAL_X86(name) _mm512_##name
// x86 packs within each 128 bits.
HWY_INLINE __m512i in_order(__m512i v) {
  return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), v);
}
#elif HWY_TARGET == HWY_AVX2
#define FOVEAL_X86(name) _mm256_##name
HWY_INLINE __m256i in_order(__m256i v) { return _mm256_permute4x64_epi64(v, 0xD8); }
#elif HWY_TARGET == HWY_SSE4
#define FOVEAL_X86(name) _mm_##name
HWY_INLINE __m128i in_order(__m128i v) { return v; }
#endif

// Saturates two vectors into one of half the lane width.
template <class T, class V>
HWY_INLINE Vector<T> narrow(V low, V high) {
#ifdef FOVEAL_X86
  if constexpr (std::is_same_v<T, uint8_t>) {
    return {in_order(FOVEAL_X86(packus_epi16)(low.raw, high.raw))};
  } else if constexpr (std::is_same_v<T, int8_t>) {
    return {in_order(FOVEAL_X86(packs_epi16)(low.raw, high.raw))};
  } else if constexpr (std::is_same_v<T, int16_t>) {
    return {in_order(FOVEAL_X86(packs_epi32)(low.raw, high.raw))};
  } else {
    return {in_order(FOVEAL_X86(packus_epi32)(low.raw, high.raw))};
  }
#else
  // The second of each pair of instructions fills the upper half, so nothing has to be joined.
  if constexpr (std::is_same_v<T, uint8_t>) {
    return Vector<T>(vqmovun_high_s16(vqmovun_s16(low.raw), high.raw));
  } else if constexpr (std::is_same_v<T, int8_t>) {
    return Vector<T>(vqmovn_high_s16(vqmovn_s16(low.raw), high.raw));
  } else if constexpr (std::is_same_v<T, int16_t>) {
    return Vector<T>(vqmovn_high_s32(vqmovn_s32(low.raw), high.raw));
  } else {
    return Vector<T>(vqmovun_high_s32(vqmovun_s32(low.raw), high.raw));
  }
#endif
}

// Half to even, for values that fit. Anything below the range, and on x86 NaN, gives the least.
HWY_INLINE Ints nearest(Floats v) {
#ifdef FOVEAL_X86
  return {FOVEAL_X86(cvtps_epi32)(v.raw)};
#else
  return hn::NearestInt(v);
#endif
}

// Each pair of neighbouring products, summed.
HWY_INLINE Ints multiply_pairs(Shorts a, Shorts b) {
#ifdef FOVEAL_X86
  return {FOVEAL_X86(madd_epi16)(a.raw, b.raw)};
#else
  return Ints(vpaddq_s32(vmull_s16(vget_low_s16(a.raw), vget_low_s16(b.raw)),
                         vmull_high_s16(a.raw, b.raw)));
#endif
}

// Four vectors of 32-bit lanes hold as many elements as one of bytes.
constexpr int64_t quad_size = 4 * lanes;
template <class V>
struct Quad {
  V v[4];
};

template <class Function>
HWY_INLINE auto quad_of(const Function& function) {
  return Quad<decltype(function(0))>{{function(0), function(1), function(2), function(3)}};
}

template <class Wide, class T, class Count>
HWY_INLINE auto get_quad(const T* from, Count count) {
#if HWY_TARGET == HWY_NEON
  if constexpr (std::is_same_v<T, uint8_t> && sizeof(Wide) == 4) {
    const uint8x16_t all = get(bytes, from, count).raw;
    const uint16x8_t halves[] = {vmovl_u8(vget_low_u8(all)), vmovl_high_u8(all)};
    return quad_of([&](int j) FOVEAL_INLINE {
      const Ints whole(vreinterpretq_s32_u32(j % 2 == 0 ? vmovl_u16(vget_low_u16(halves[j / 2]))
                                                        : vmovl_high_u16(halves[j / 2])));
      if constexpr (std::is_same_v<Wide, float>) {
        return hn::ConvertTo(floats, whole);
      } else {
        return hn::BitCast(Tag<Wide>(), whole);
      }
    });
  }
#endif

  return quad_of([&](int j)
                     FOVEAL_INLINE { return widen<Wide>(from + j * lanes, count - j * lanes); });
}

// From element `i` on, of u8, u16, i16, i32 or, into floats, f32.
template <class Wide, class Count>
HWY_INLINE Quad<Vector<Wide>> get_quad(DataType type, const void* from, int64_t i, Count count) {
  if (type == DataType::u8) return get_quad<Wide>(static_cast<const uint8_t*>(from) + i, count);
  if constexpr (std::is_same_v<Wide, float>) {
    if (type == DataType::f32) return get_quad<Wide>(static_cast<const float*>(from) + i, count);
  }
  if (type == DataType::i16) return get_quad<Wide>(static_cast<const int16_t*>(from) + i, count);
  if (type == DataType::u16) return get_quad<Wide>(static_cast<const uint16_t*>(from) + i, count);
  return get_quad<Wide>(static_cast<const int32_t*>(from) + i, count);
}

// Saturates to bytes, with an optional offset. Each 128 bits of the result hold that part of the
// four vectors in turn.
template <class T, class... Offset>
HWY_INLINE Vector<T> narrow_within_blocks(const Quad<Ints>& q, Offset... offset) {
  const auto pair = [&](int j) FOVEAL_INLINE {
#ifdef FOVEAL_X86
    Shorts v{FOVEAL_X86(packs_epi32)(q.v[j].raw, q.v[j + 1].raw)};
#else
    Shorts v = narrow<int16_t>(q.v[j], q.v[j + 1]);
#endif
    ((v = hn::SaturatedAdd(v, offset)), ...);
    return v;
  };
#ifdef FOVEAL_X86
  return {std::is_signed_v<T> ? FOVEAL_X86(packs_epi16)(pair(0).raw, pair(2).raw)
                              : FOVEAL_X86(packus_epi16)(pair(0).raw, pair(2).raw)};
#else
  return narrow<T>(pair(0), pair(2));
#endif
}

// The same, in order.
template <class T, class... Offset>
HWY_INLINE Vector<T> to_bytes(const Quad<Ints>& q, Offset... offset) {
  const Ints lane = hn::Iota(ints, 0);
  const Ints order = hn::ShiftRight<__builtin_ctz(lanes / 4)>(lane) +
                     hn::ShiftLeft<2>(hn::And(lane, hn::Set(ints, lanes / 4 - 1)));
  const Ints fours = hn::BitCast(ints, narrow_within_blocks<T>(q, offset...));
  return hn::BitCast(
      Tag<T>(), lanes == 4 ? fours : hn::TableLookupLanes(fours, hn::IndicesFromVec(ints, order)));
}

template <class T, class V, class Count>
HWY_INLINE void put_quad(const Quad<V>& q, T* to, Count count) {
  if constexpr (sizeof(T) == 1) {
    put(to_bytes<T>(q), Tag<T>(), to, count);
  } else if constexpr (sizeof(T) == 2) {
    put(narrow<T>(q.v[0], q.v[1]), Tag<T>(), to, count);
    put(narrow<T>(q.v[2], q.v[3]), Tag<T>(), to + 2 * lanes, count - 2 * lanes);
  } else {
    FOVEAL_UNROLL
    for (int j = 0; j < 4; ++j) put(q.v[j], Tag<T>(), to + j * lanes, count - j * lanes);
  }
}

// Saturates.
template <class Count>
HWY_INLINE void put_quad(const Quad<Ints>& q, DataType type, void* to, int64_t i, Count count) {
  if (type == DataType::u8) return put_quad(q, static_cast<uint8_t*>(to) + i, count);
  if (type == DataType::i16) return put_quad(q, static_cast<int16_t*>(to) + i, count);
  if (type == DataType::u16) return put_quad(q, static_cast<uint16_t*>(to) + i, count);
  put_quad(q, static_cast<int32_t*>(to) + i, count);
}

// Integers round half to even and saturate, and NaN gives 0.
template <class Count>
HWY_INLINE void put_quad(const Quad<Floats>& q, DataType type, void* to, int64_t i, Count count) {
  if (type == DataType::u8) {
    const auto whole = [&](int j) FOVEAL_INLINE { return nearest(at_most(q.v[j], splat(255))); };
    put_quad(quad_of(whole), static_cast<uint8_t*>(to) + i, count);
  } else if (type == DataType::f32) {
    put_quad(q, static_cast<float*>(to) + i, count);
  } else if (type == DataType::u16) {
    const auto whole = [&](int j) FOVEAL_INLINE { return nearest(at_most(q.v[j], splat(65535))); };
    put_quad(quad_of(whole), static_cast<uint16_t*>(to) + i, count);
  } else if (type == DataType::i16) {
    const auto whole = [&](int j) FOVEAL_INLINE {
      return nearest(hn::IfThenZeroElse(hn::IsNaN(q.v[j]), at_most(q.v[j], splat(32767))));
    };
    put_quad(quad_of(whole), static_cast<int16_t*>(to) + i, count);
  } else {
    const auto whole = [&](int j) FOVEAL_INLINE {
      return hn::NearestInt(hn::IfThenZeroElse(hn::IsNaN(q.v[j]), q.v[j]));
    };
    put_quad(quad_of(whole), static_cast<int32_t*>(to) + i, count);
  }
}

// Calls `visit` with a value of the one of these types that `type` names, or else of the last.
template <class T, class... Others, class Visit>
HWY_INLINE auto with_pixel_type(DataType type, const Visit& visit) {
  if constexpr (sizeof...(Others) > 0) {
    if (type != data_type_of<T>) return with_pixel_type<Others...>(type, visit);
  }
  return visit(T{});
}

template <class Visit>
HWY_INLINE auto with_any_pixel(DataType type, const Visit& visit) {
  return with_pixel_type<uint8_t, uint16_t, int16_t, float>(type, visit);
}

// Whether a >= b, in every lane type.
template <class V>
HWY_INLINE auto is_at_least(V a, V b) {
  if constexpr (std::is_same_v<V, Floats>) {
    return a >= b;
  } else {
    return hn::Max(a, b) == a;
  }
}

}  // namespace
}  // namespace foveal::cpu
