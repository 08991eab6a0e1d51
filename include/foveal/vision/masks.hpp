#pragma once

// Functions of a mask: a u8 or bool image of one channel, whose pixels other than 0 are set.

#include "foveal/vision/image.hpp"

namespace foveal::vision {

/// Numbers the groups of set pixels that touch, from 1 and in OpenCV's order. The background is 0.
/// Input: a mask. Outputs: the labels, 2-D and i32; and an i64 scalar, how many labels there are
/// with the background's.
struct LabelComponents {
  static constexpr std::string_view name = "vision.label_components";
  /// 8 if pixels touch at their corners too, or else 4.
  int connectivity = 8;

  FOVEAL_OPTIONS(connectivity)
};

struct Component {
  /// Its bounding rectangle.
  int32_t left;
  int32_t top;
  int32_t width;
  int32_t height;
  /// In pixels.
  int64_t area;
  /// Its centroid.
  double x;
  double y;
};

struct Components {
  Tensor labels;
  /// By label, so the first is the background's. Without any pixel, that is zeros and NaN.
  std::vector<Component> statistics;
};

enum class Metric { l2, l1, chessboard };

/// Each pixel's exact distance from the nearest that is not set, or ∞ if there is none.
/// Input: a mask with sides below 2^15. The output is 2-D and f32.
struct DistanceTransform {
  static constexpr std::string_view name = "vision.distance_transform";
  Metric metric = Metric::l2;

  FOVEAL_OPTIONS(metric)
};

/// The labels, and what is measured of each.
FOVEAL_API Components connected_components(const Tensor& mask, const LabelComponents& options = {},
                                           const Device& device = {});

inline Tensor distance_transform(const Tensor& mask, const DistanceTransform& options = {},
                                 const Device& device = {}) {
  return compute(options, {mask}, device)[0];
}

}  // namespace foveal::vision
