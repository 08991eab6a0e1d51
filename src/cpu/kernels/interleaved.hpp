#pragma once

// A vector of pixels, as a vector per channel.

#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {
namespace {

template <int Channels, class T>
HWY_INLINE Quad<Vector<T>> get_pixels(const T* from, Plenty /*count*/) {
  const Tag<T> tag;
  Quad<Vector<T>> q = {{hn::Zero(tag), hn::Zero(tag), hn::Zero(tag), hn::Zero(tag)}};
  if constexpr (Channels == 1) q.v[0] = q.v[1] = q.v[2] = hn::LoadU(tag, from);
  if constexpr (Channels == 2) hn::LoadInterleaved2(tag, from, q.v[0], q.v[1]);
  if constexpr (Channels == 3) hn::LoadInterleaved3(tag, from, q.v[0], q.v[1], q.v[2]);
  if constexpr (Channels == 4) hn::LoadInterleaved4(tag, from, q.v[0], q.v[1], q.v[2], q.v[3]);
  return q;
}

template <int Channels, class T>
__attribute__((noinline)) Quad<Vector<T>> get_pixels(const T* from, int64_t count) {
  T part[Channels * lanes_for<T>];
  for (int64_t i = 0; i < Channels * lanes_for<T>; i += lanes_for<T>) {
    put(get(Tag<T>(), from + i, count * Channels - i), Tag<T>(), part + i);
  }
  return get_pixels<Channels>(part, Plenty{});
}

template <int Channels, class T>
HWY_INLINE void put_pixels(const Quad<Vector<T>>& q, T* to, Plenty /*count*/) {
  const Tag<T> tag;
  if constexpr (Channels == 1) hn::StoreU(q.v[0], tag, to);
  if constexpr (Channels == 2) hn::StoreInterleaved2(q.v[0], q.v[1], tag, to);
  if constexpr (Channels == 3) hn::StoreInterleaved3(q.v[0], q.v[1], q.v[2], tag, to);
  if constexpr (Channels == 4) hn::StoreInterleaved4(q.v[0], q.v[1], q.v[2], q.v[3], tag, to);
}

template <int Channels, class T>
__attribute__((noinline)) void put_pixels(const Quad<Vector<T>>& q, T* to, int64_t count) {
  T part[Channels * lanes_for<T>];
  put_pixels<Channels>(q, part, Plenty{});
  copy_up_to(to, part, count * Channels * int64_t{sizeof(T)}, sizeof part);
}

// The lanes of a and b in turn: the first half of them, or the second.
template <bool Upper, class V>
HWY_INLINE V zipped(V a, V b) {
  const hn::DFromV<V> tag;
  const V low = hn::InterleaveLower(tag, a, b);
  const V high = hn::InterleaveUpper(tag, a, b);
#if HWY_TARGET == HWY_AVX3
  const __m512i order = Upper ? _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15)
                              : _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
  return hn::BitCast(tag, Bytes{_mm512_permutex2var_epi64(hn::BitCast(bytes, low).raw, order,
                                                          hn::BitCast(bytes, high).raw)});
#elif HWY_TARGET == HWY_AVX2
  return Upper ? hn::ConcatUpperUpper(tag, high, low) : hn::ConcatLowerLower(tag, high, low);
#else
  return Upper ? high : low;
#endif
}

}  // namespace
}  // namespace foveal::cpu
