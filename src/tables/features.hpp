// The constants of the edge and corner detectors, and of HOG.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "foveal/vision/corners.hpp"
#include "foveal/vision/hog.hpp"

namespace foveal {

struct CannyUnits {
  // What divides the gradient. That of 7×7 fits 16 bits in sixteenths.
  double divisor;
  // Of its strength, which for the L2 norm is its square.
  int32_t low;
  int32_t high;

  explicit CannyUnits(const vision::Canny& op)
      : divisor(op.gradient == 7 ? 16 : 1),
        low(strength(op, std::min(op.low, op.high))),
        high(strength(op, std::max(op.low, op.high))) {}

 private:
  int32_t strength(const vision::Canny& op, double threshold) const {
    return static_cast<int32_t>(
        op.norm == vision::Norm::l1
            ? std::min<double>(threshold / divisor, INT16_MAX)
            : std::min<double>(std::pow(threshold / divisor, 2), INT32_MAX));
  }
};

// The two measures of a corner that follow from the structure tensor.
struct CornerResponse {
  int block;
  int gradient;
  vision::Border border;
  // Harris's. Without it the response is the lesser eigenvalue.
  std::optional<float> k;

  CornerResponse(const vision::HarrisResponse& op)
      : block(op.block), gradient(op.gradient), border(op.border), k(op.k) {}
  CornerResponse(const vision::MinEigenvalue& op)
      : block(op.block), gradient(op.gradient), border(op.border) {}

  // What divides the gradient, as in OpenCV.
  double divisor(DataType type) const {
    return std::ldexp(block, gradient - 1) * (type == DataType::u8 ? 255 : 1);
  }
};

// Along one side of a block: each pixel's share in each cell, as [cell, pixel].
inline std::vector<float> cell_shares(const vision::Hog& hog, int64_t Size2D::*side) {
  const double sigma = static_cast<double>(hog.block.height + hog.block.width) / 8;
  const int64_t pixels = hog.block.*side;
  std::vector<float> shares;
  for (int64_t cell = 0; cell < pixels / hog.cell.*side; ++cell) {
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      const auto place = static_cast<double>(pixel);
      const double apart =
          (place + 0.5) / static_cast<double>(hog.cell.*side) - 0.5 - static_cast<double>(cell);
      const double off_centre = (place - static_cast<double>(pixels) / 2) / sigma;
      shares.push_back(static_cast<float>(std::max(1 - std::abs(apart), 0.0) *
                                          std::exp(-off_centre * off_centre / 2)));
    }
  }
  return shares;
}

}  // namespace foveal
