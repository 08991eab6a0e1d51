#pragma once

// What ORB measures around one pixel of a u8 image.

#include "geometry/plane.hpp"

namespace foveal::geometry {

inline constexpr int64_t orb_bytes = 32;

// Over 7×7 pixels, scaled as vision::HarrisResponse.
float harris_strength(const Plane& image, int64_t x, int64_t y);

// The direction to the centroid of a disc's intensities, in degrees from 0 to 360.
float centroid_direction(const Plane& image, int64_t x, int64_t y);

// Compares the pattern's pairs of pixels, turned by so many degrees.
void describe_patch(const Plane& blurred, int64_t x, int64_t y, float degrees, uint8_t* descriptor);

}  // namespace foveal::geometry
