#pragma once

// Exact products of bytes, and turning their sums back into bytes. What includes this is also
// compiled for the instruction sets that add four such products in one step.

#include "cpu/kernels/narrow.hpp"
#include "cpu/kernels/tiles/tiles.hpp"

namespace foveal::cpu {
namespace {

// In assembly, since around the intrinsics GCC copies every accumulator to another register and
// back.
#if defined(__AVX512VNNI__)
#define FOVEAL_VNNI(name, sum, a, b) \
  asm(name " %2, %1, %0" : "+v"((sum).raw) : "v"((a).raw), "vm"((b).raw))
#elif defined(__AVXVNNI__)
#define FOVEAL_VNNI(name, sum, a, b) \
  asm("%{vex%} " name " %2, %1, %0" : "+x"((sum).raw) : "x"((a).raw), "xm"((b).raw))
#endif

#if defined(FOVEAL_VNNI) || defined(__ARM_FEATURE_DOTPROD)
[[maybe_unused]] constexpr bool has_dot = true;
#else
[[maybe_unused]] constexpr bool has_dot = false;
#endif

// What add_fours wants taken from each unsigned byte.
[[maybe_unused]] constexpr uint8_t input_offset = Isa::FOVEAL_ISA == Isa::neon_dot ? 128 : 0;

HWY_INLINE void add_pairs(Ints& sum, Ints a, Ints b) {
#ifdef FOVEAL_VNNI
  FOVEAL_VNNI("vpdpwssd", sum, a, b);
#else
  sum += multiply_pairs(hn::BitCast(shorts, a), hn::BitCast(shorts, b));
#if defined(__x86_64__)
  // Or GCC would keep the products, and add them later in an order that takes more registers.
  asm("" : "+v"(sum.raw));
#endif
#endif
}

// Unsigned by signed bytes, if has_dot.
HWY_INLINE void add_fours([[maybe_unused]] Ints& sum, [[maybe_unused]] Ints a,
                          [[maybe_unused]] Ints b) {
#ifdef FOVEAL_VNNI
  FOVEAL_VNNI("vpdpbusd", sum, a, b);
#elif defined(__ARM_FEATURE_MATMUL_INT8)
  asm("usdot %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(a.raw), "w"(b.raw));
#elif defined(__ARM_FEATURE_DOTPROD)
  asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum.raw) : "w"(a.raw), "w"(b.raw));
#endif
}

class Requantizer {
 public:
  explicit Requantizer(const Requantization& to)
      : zero_point_(hn::Set(shorts, to.zero_point)),
        low_(hn::Set(bytes, to.low)),
        high_(hn::Set(bytes, to.high)),
        flip_(hn::Set(bytes, to.flip)) {}

  static HWY_INLINE Ints scaled(Ints sum, Floats multiplier) {
    return nearest(hn::Min(hn::ConvertTo(floats, sum) * multiplier, splat(512)));
  }

  HWY_INLINE Bytes operator()(const Quad<Ints>& steps) const {
    return hn::Xor(hn::Min(hn::Max(to_bytes<uint8_t>(steps, zero_point_), low_), high_), flip_);
  }

 private:
  Shorts zero_point_;
  Bytes low_;
  Bytes high_;
  Bytes flip_;
};

// Writes up to `count` bytes from each of Parts equal parts of a vector, to `rows` rows.
template <int Parts>
HWY_INLINE void put_parts(Bytes v, uint8_t* out, int64_t stride, int64_t rows, int64_t count) {
  constexpr int64_t size = quad_size / Parts;
  constexpr hn::CappedTag<uint8_t, size> part;
  alignas(64) uint8_t all[quad_size];
  put(v, bytes, all);
  FOVEAL_UNROLL
  for (int i = 0; i < Parts; ++i) {
    if (i >= rows) break;
    const auto piece = hn::LoadU(part, all + i * size);
    count >= size ? put(piece, part, out + i * stride) : put(piece, part, out + i * stride, count);
  }
}

}  // namespace
}  // namespace foveal::cpu
