#pragma once

// The taps and masks that the filters' options stand for.

#include "ops/vision/image.hpp"

namespace foveal::ops {

using Taps = std::vector<double>;

// With the sides that were left to follow from sigma.
Size2D gaussian_size(const vision::GaussianBlur& op, DataType type);
// They sum to 1. For u8 they are multiples of 1/256.
Taps gaussian_taps(int64_t size, double sigma, DataType type);

struct GradientTaps {
  Taps along;
  Taps across;
};
GradientTaps gradient_taps(int size, vision::GradientKind kind = vision::GradientKind::sobel);

vision::Grid laplacian_taps(int size);

int bilateral_radius(const vision::BilateralFilter& op);

// Of 0 and 1.
vision::Grid mask_of(const vision::RankFilter& op);

}  // namespace foveal::ops
