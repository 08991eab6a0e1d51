#pragma once

#include <vector>

#include "foveal/vision/geometry.hpp"

namespace foveal {

// Along one axis, output i blends `taps` pixels from first[i] on. All lie within the input.
struct AxisTaps {
  int64_t taps = 1;
  std::vector<int32_t> first;
  std::vector<float> weights;

  // `antialias` widens a bilinear filter when shrinking, and gives no weight to what is outside.
  AxisTaps(const vision::Resize& op, int64_t input, int64_t output, bool antialias = false);
};

// At exactly half the size, bilinear and area are both the mean of four pixels. In integers its
// halves round up.
bool halves_image(const vision::Resize& op, const TensorInfo& image);

}  // namespace foveal
