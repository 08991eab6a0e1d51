#pragma once

#include "foveal/ops/resize.hpp"

namespace foveal::ops {

// Positions are found in f32, and held to this distance from 0, within which f32 has halves. A NaN
// is the lowest.
inline constexpr float max_grid_position = 0x1.8p22f;
inline constexpr int64_t max_sampled_side = 1 << 22;

// Along one axis.
constexpr int taps_of(Interpolation interpolation) { return 1 << static_cast<int>(interpolation); }

// Whether maps are best read with their channels contiguous, even if they must be copied for it.
bool samples_by_pixel(const TensorInfo& x, const Shape& grid);

}  // namespace foveal::ops
