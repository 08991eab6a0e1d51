#pragma once

// From images to masks, which are u8 with 255 for yes and 0 for no.

#include "foveal/vision/image.hpp"

namespace foveal::vision {

/// Marks the pixels whose channels all lie between two bounds, both included.
/// Input: an image of u8, u16, i16 or f32. The output is 2-D.
struct InRange {
  static constexpr std::string_view name = "vision.in_range";
  /// One number, or one for each channel.
  std::vector<float> low = {0};
  std::vector<float> high = {255};

  FOVEAL_OPTIONS(low, high)
};

/// The level that best parts the pixels up to it from those above it, by Otsu's method.
/// Input: a u8 or u16 image of one channel. The output is an i64 scalar.
struct OtsuLevel {
  static constexpr std::string_view name = "vision.otsu_level";
};

/// Marks the pixels above the OtsuLevel.
struct OtsuThreshold {
  static constexpr std::string_view name = "vision.otsu_threshold";
  /// Marks the others.
  bool inverted = false;

  FOVEAL_OPTIONS(inverted)
};

enum class LocalMean { box, gaussian };

/// Marks the pixels that are above the mean of their surroundings less `offset`, channel by
/// channel. Input: a u8 image.
struct AdaptiveThreshold {
  static constexpr std::string_view name = "vision.adaptive_threshold";
  /// The window's side, which is odd and from 3 to 2047.
  int size = 11;
  double offset = 0;
  LocalMean mean = LocalMean::box;
  /// Marks the others.
  bool inverted = false;

  FOVEAL_OPTIONS(size, offset, mean, inverted)
};

inline Tensor in_range(const Tensor& image, const InRange& options, const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline int64_t otsu_level(const Tensor& image, const Device& device = {}) {
  return compute(OtsuLevel{}, {image}, device)[0].to_vector<int64_t>()[0];
}

inline Tensor otsu_threshold(const Tensor& image, const OtsuThreshold& options = {},
                             const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor adaptive_threshold(const Tensor& image, const AdaptiveThreshold& options,
                                 const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

}  // namespace foveal::vision
