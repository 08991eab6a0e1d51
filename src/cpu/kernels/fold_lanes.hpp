#pragma once

#include "cpu/kernels/simd.hpp"

namespace foveal::cpu {
namespace {

// Short rows are reduced so many at a time, which shares the shuffles and hides their latency.
constexpr int64_t folded_rows = lesser(lanes, 8);

// Lane i of the result merges all the lanes of `v[i]`, in an order that does not depend on Count.
template <int64_t Count, class Merge>
HWY_INLINE Floats fold_lanes(const Floats (&v)[Count], const Merge& merge) {
  const auto pairs = [&](Floats low, Floats high) FOVEAL_INLINE {
    return merge(hn::ConcatEven(floats, high, low), hn::ConcatOdd(floats, high, low));
  };
  Floats level[Count];
  FOVEAL_UNROLL
  for (int64_t i = 0; i < Count; ++i) level[i] = v[i];
  FOVEAL_UNROLL
  for (int64_t left = Count / 2; left > 0; left /= 2) {
    FOVEAL_UNROLL
    for (int64_t i = 0; i < left; ++i) level[i] = pairs(level[2 * i], level[2 * i + 1]);
  }
  FOVEAL_UNROLL
  for (int64_t left = lanes / Count; left > 1; left /= 2) level[0] = pairs(level[0], level[0]);
  return level[0];
}

// The same for `row(i)`, with i below `count`.
template <class Row, class Merge>
HWY_INLINE Floats fold_rows(int64_t count, const Row& row, const Merge& merge) {
  Floats v[folded_rows];
  for (int64_t i = 0; i < folded_rows; ++i) v[i] = i < count ? row(i) : zeros();
  return fold_lanes(v, merge);
}

constexpr auto add_lanes = [](Floats a, Floats b) FOVEAL_INLINE { return a + b; };

}  // namespace
}  // namespace foveal::cpu
