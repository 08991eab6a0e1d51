#pragma once

// NEON's multiply-add takes one factor from a lane. So a tile loads a whole vector from each row of
// A, and has as many steps of depth from it, where other instruction sets load each value alone.

#include <arm_neon.h>

#include <utility>

#include "cpu/kernels/simd.hpp"

namespace foveal::cpu {
namespace {

// Calls `body` with each number below Count, as a constant.
template <int Count, class Body>
HWY_INLINE void for_each_lane(const Body& body) {
  [&]<int... Lane>(std::integer_sequence<int, Lane...>) FOVEAL_INLINE {
    (body(std::integral_constant<int, Lane>()), ...);
  }
  (std::make_integer_sequence<int, Count>());
}

// Calls `use(step, v, weights)` for each of Steps × Vectors vectors that `load(i)` gives. Each is
// loaded two turns early, since a little core cannot work past an instruction that waits.
template <int Steps, int Vectors, class Load, class Use>
HWY_INLINE void stream_weights(const Load& load, const Use& use) {
  constexpr int count = Steps * Vectors;
  decltype(load(0)) weights[count];
  weights[0] = load(0);
  if constexpr (count > 1) weights[1] = load(1);
  for_each_lane<count>([&](auto i) FOVEAL_INLINE {
    if constexpr (i + 2 < count) weights[i + 2] = load(i + 2);
    use(std::integral_constant<int, i / Vectors>(), i % Vectors, weights[i]);
  });
}

}  // namespace
}  // namespace foveal::cpu
