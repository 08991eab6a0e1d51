#pragma once

// Highway's vocabulary for the instruction set being compiled, and the few things it lacks.

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "cpu/kernels/isa.hpp"

#define FOVEAL_INLINE __attribute__((always_inline))
// For loops over arrays of vectors, which stay in registers only when fully unrolled.
#define FOVEAL_UNROLL _Pragma("GCC unroll 32")

namespace foveal::cpu {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr Isa this_isa = base_of(Isa::FOVEAL_ISA);
static_assert(HWY_TARGET == (this_isa == Isa::avx512 ? HWY_AVX3
                             : this_isa == Isa::avx2 ? HWY_AVX2
                             : this_isa == Isa::sse4 ? HWY_SSE4
                                                     : HWY_NEON),
              "these compiler flags made Highway fall back to another instruction set");

constexpr hn::ScalableTag<float> floats;
constexpr hn::ScalableTag<int32_t> ints;
using Floats = hn::Vec<decltype(floats)>;
using Ints = hn::Vec<decltype(ints)>;
using Mask = hn::Mask<decltype(floats)>;

constexpr int64_t lanes = lanes_of(this_isa);
constexpr float infinity = __builtin_inff();

constexpr int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }

HWY_INLINE Floats splat(float value) { return hn::Set(floats, value); }
HWY_INLINE Floats zeros() { return hn::Zero(floats); }

// Stands for a count of `lanes`, so that one loop body serves whole vectors and the tail.
struct Whole {
  constexpr operator int64_t() const { return lanes; }
};

HWY_INLINE Floats load(const float* from, Whole /*count*/ = {}) { return hn::LoadU(floats, from); }
HWY_INLINE void store(Floats v, float* to, Whole /*count*/ = {}) { hn::StoreU(v, floats, to); }

// The first `count` lanes, 0 to `lanes`, and zeros. Nothing past them is touched, not even read.
HWY_INLINE Floats load(const float* from, int64_t count) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_maskz_loadu_ps(_bzhi_u32(~0U, count), from)};
#else
  if (count == lanes) return load(from);
  // Not AVX's masked load: emulators and some CPUs may fault on the lanes that it leaves out.
  const hn::Full128<float> quad;
  const auto up_to_three = [&](const float* p, int64_t n) FOVEAL_INLINE {
    auto v = hn::Zero(quad);
    if (n >= 2) v = hn::ZeroExtendVector(quad, hn::LoadU(hn::Full64<float>(), p));
    if (n == 1) v = hn::InsertLane(v, 0, p[0]);
    if (n == 3) v = hn::InsertLane(v, 2, p[2]);
    return v;
  };
#if HWY_TARGET == HWY_AVX2
  if (count < 4) return hn::ZeroExtendVector(floats, up_to_three(from, count));
  return hn::Combine(floats, up_to_three(from + 4, count - 4), hn::LoadU(quad, from));
#else
  return up_to_three(from, count);
#endif
#endif
}

HWY_INLINE void store(Floats v, float* to, int64_t count) {
#if HWY_TARGET == HWY_AVX3
  _mm512_mask_storeu_ps(to, _bzhi_u32(~0U, count), v.raw);
#else
  if (count == lanes) return store(v, to);
#if HWY_TARGET == HWY_AVX2
  const hn::Full128<float> quad;
  auto rest = hn::LowerHalf(quad, v);
  if (count >= 4) {
    hn::StoreU(rest, quad, to);
    rest = hn::UpperHalf(quad, v);
    to += 4;
  }
#else
  const Floats rest = v;
#endif
  const hn::Full64<float> pair;
  auto last = hn::LowerHalf(pair, rest);
  if ((count & 2) != 0) {
    hn::StoreU(last, pair, to);
    last = hn::UpperHalf(pair, rest);
    to += 2;
  }
  if ((count & 1) != 0) *to = hn::GetLane(last);
#endif
}

// `v`, with `filler` in the lanes from `count` on.
HWY_INLINE Floats first(Floats v, Whole /*count*/, Floats /*filler*/) { return v; }
HWY_INLINE Floats first(Floats v, int64_t count, Floats filler) {
  return hn::IfThenElse(hn::FirstN(floats, count), v, filler);
}

// Calls `body(i, count)` for each vector of [0, size). All counts but the last are Whole.
template <class Body>
HWY_INLINE void for_each_vector(int64_t size, const Body& body) {
  int64_t i = 0;
  for (; i + lanes <= size; i += lanes) body(i, Whole{});
  if (i < size) body(i, size - i);
}

// Calls `body(vectors, i, count)` over [0, size), with `vectors` a constant: Wide where that many
// whole vectors are left, and then 1.
template <int Wide, class Body>
HWY_INLINE void for_each_group(int64_t size, const Body& body) {
  int64_t i = 0;
  for (; i + Wide * lanes <= size; i += Wide * lanes) {
    body(std::integral_constant<int, Wide>{}, i, Whole{});
  }
  for (; i < size; i += lanes) body(std::integral_constant<int, 1>{}, i, lesser(size - i, lanes));
}

// One bit per lane.
template <class Tag>
HWY_INLINE uint64_t mask_bits(Tag tag, hn::Mask<Tag> mask) {
  uint8_t bytes[8] = {};
  hn::StoreMaskBits(tag, mask, bytes);
  uint64_t bits = 0;
  std::memcpy(&bits, bytes, sizeof bits);
  return bits;
}

// A NaN in `v` stays. Highway leaves that open, and its NEON maximum drops it.
HWY_INLINE Floats at_least(Floats v, Floats low) {
#if HWY_TARGET == HWY_NEON
  return Floats(vmaxq_f32(low.raw, v.raw));
#else
  return hn::Max(low, v);
#endif
}

HWY_INLINE Floats at_most(Floats v, Floats high) {
#if HWY_TARGET == HWY_NEON
  return Floats(vminq_f32(high.raw, v.raw));
#else
  return hn::Min(high, v);
#endif
}

HWY_INLINE Floats clamp(Floats v, Floats low, Floats high) {
  return at_most(at_least(v, low), high);
}

// NaN if either is.
HWY_INLINE Floats maximum(Floats a, Floats b) {
  return hn::IfThenElse(hn::IsNaN(a), a, at_least(b, a));
}
HWY_INLINE Floats minimum(Floats a, Floats b) {
  return hn::IfThenElse(hn::IsNaN(a), a, at_most(b, a));
}

// A sum that keeps its rounding errors, so that many small terms count beside a large one.
class CompensatedSum {
 public:
  HWY_INLINE void add(Floats term) {
    const Floats sum = sum_ + term;
    const Floats taken = sum - sum_;
    error_ += (sum_ - (sum - taken)) + (term - taken);
    sum_ = sum;
  }
  HWY_INLINE Floats total() const { return sum_ + hn::IfThenZeroElse(hn::IsNaN(error_), error_); }

 private:
  Floats sum_ = zeros();
  Floats error_ = zeros();
};

// Deals the elements out among the vectors in turn, by parting even and odd lanes log2(Count)
// times.
template <int64_t Count>
HWY_INLINE void deal(Floats (&v)[Count]) {
  FOVEAL_UNROLL
  for (int64_t round = 1; round < Count; round *= 2) {
    Floats dealt[Count];
    FOVEAL_UNROLL
    for (int64_t i = 0; i < Count / 2; ++i) {
      dealt[i] = hn::ConcatEven(floats, v[2 * i + 1], v[2 * i]);
      dealt[i + Count / 2] = hn::ConcatOdd(floats, v[2 * i + 1], v[2 * i]);
    }
    FOVEAL_UNROLL
    for (int64_t i = 0; i < Count; ++i) v[i] = dealt[i];
  }
}

HWY_INLINE void transpose(Floats (&square)[lanes]) { deal(square); }

}  // namespace
}  // namespace foveal::cpu
