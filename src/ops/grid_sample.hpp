#pragma once

#include "foveal/ops/resize.hpp"

namespace foveal::ops {

// Positions are found in f32, and held to this distance from 0, within which f32 has halves. A NaN
// is the lowest.
inline constexpr float max_grid_position = 0x1.8p22f;
inline constexpr int64_t max_sampled_side = 1 << 22;

// Along one axis.
constexpr int taps_of(Interpolation interpolation) { return 1 << static_cast<int>(interpolation); }

// Whether the result is best made with its channels contiguous, even if x must be copied for that.
bool samples_by_pixel(const TensorInfo& x, const Shape& grid);

}  // namespace foveal::ops
