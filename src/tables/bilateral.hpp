#pragma once

#include <numbers>
#include "ops/vision/taps.hpp"
#include "tables/parameters.hpp"

namespace foveal {

struct BilateralTaps {
  int radius;
  float factor;
  // Without the centre, which weighs 1.
  std::vector<BilateralTap> taps;

  explicit BilateralTaps(const vision::BilateralFilter& op)
      : radius(ops::bilateral_radius(op)), factor(exponent_of(1, op.sigma_color)) {
    for (int y = -radius; y <= radius; ++y) {
      for (int x = -radius; x <= radius; ++x) {
        const int squared = y * y + x * x;
        if (squared == 0 || squared > radius * radius) continue;
        taps.push_back({y + radius, x + radius, exponent_of(squared, op.sigma_space)});
      }
    }
  }

 private:
  static float exponent_of(int squared, double sigma) {
    return static_cast<float>(-0.5 * std::numbers::log2e * squared / (sigma * sigma));
  }
};

}  // namespace foveal
