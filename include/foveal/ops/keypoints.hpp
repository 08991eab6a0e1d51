#pragma once

#include <optional>

#include "foveal/operator.hpp"

namespace foveal {

/// Makes a key point of every pixel at or above a threshold, in row order. Input: a 2-D u8 image.
///
/// Outputs: `capacity` key points, of which those past the count are zeros; and the
/// full count as an i64 scalar, which is above the capacity if they did not all fit.
struct ThresholdKeypoints {
  static constexpr std::string_view name = "threshold_keypoints";
  int threshold = 1;
  int64_t capacity = 0;

  FOVEAL_OPTIONS(threshold, capacity)
};

struct KeyPoints {
  /// As many points as fit: a 1-D tensor of KeyPoint.
  Tensor points;
  /// How many there are in the image.
  int64_t count = 0;

  bool overflowed() const { return count > points.elements(); }
};

/// Without a capacity, all points are returned.
FOVEAL_API KeyPoints threshold_keypoints(const Tensor& image, int threshold,
                                         std::optional<int64_t> capacity = {},
                                         const Device& device = {});

}  // namespace foveal
