#pragma once

#include "cpu/kernels/simd.hpp"

namespace foveal::cpu {
namespace {

// The direction of (x, y) in turns, from 0 to 1, within 1e-7. Nothing is fused, so that every
// instruction set gives the same bits.
HWY_INLINE Floats turns_of(Floats y, Floats x) {
  const Floats across = hn::Abs(x);
  const Floats down = hn::Abs(y);
  const Floats longer = hn::Max(across, down);
  const Floats t = hn::IfThenZeroElse(longer == zeros(), hn::Min(across, down) / longer);
  // A minimax fit of atan(t) / 2πt on [0, 1], in t².
  constexpr float fit[] = {0.00108410011f, -0.00534818741f, 0.0126723992f, -0.0210614633f,
                           0.0315251052f,  -0.0530262366f,  0.159154326f};
  Floats sum = splat(fit[0]);
  FOVEAL_UNROLL
  for (size_t i = 1; i < sizeof fit / sizeof *fit; ++i) sum = sum * (t * t) + splat(fit[i]);
  Floats angle = sum * t;
  angle = hn::IfThenElse(down > across, splat(0.25f) - angle, angle);
  angle = hn::IfThenElse(x < zeros(), splat(0.5f) - angle, angle);
  return hn::IfThenElse(y < zeros(), splat(1) - angle, angle);
}

}  // namespace
}  // namespace foveal::cpu
