#pragma once

// Orders scores by sorting words that hold a score's rank above its index.

#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

namespace foveal::cpu {

// It rises with the value. NaN is the highest, and the two zeros are equal.
inline uint32_t rank_of(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t size = bits & INT32_MAX;
  return size > 0x7F800000 ? UINT32_MAX : bits == size ? 0x80000000 + size : 0x80000000 - size;
}

inline uint64_t ranked(uint32_t rank, int64_t index) {
  return uint64_t{rank} << 32 | static_cast<uint32_t>(index);
}
inline uint64_t best_first(float score, int64_t index) { return ranked(~rank_of(score), index); }
inline int64_t index_in(uint64_t key) { return static_cast<uint32_t>(key); }

// Puts the least `wanted` keys first, in order. Those of equal rank must already be in order, and
// `spare` must have room for them all.
void sort_keys(std::span<uint64_t> keys, int64_t wanted, uint64_t* spare);

}  // namespace foveal::cpu
