#pragma once

// Edges and corners. Key points come as from ThresholdKeypoints: `capacity` of them, and the full
// count. The one-line functions return them all unless they are given a capacity.

#include "foveal/ops/keypoints.hpp"
#include "foveal/vision/image.hpp"

namespace foveal::vision {

/// Input: a u8 image. Of several channels, each pixel uses the one with the strongest gradient.
/// The output is 2-D, with 255 on edges and 0 elsewhere.
struct Canny {
  static constexpr std::string_view name = "vision.canny";
  /// An edge stays above the lower threshold, and somewhere exceeds the higher.
  double low = 50;
  double high = 150;
  /// The size of the Sobel filter: 3, 5 or 7.
  int gradient = 3;
  Norm norm = Norm::l1;
  Border border = Border::replicate;
  double border_value = 0;

  FOVEAL_OPTIONS(low, high, gradient, norm, border, border_value)
};

/// det − k·trace² of the structure tensor, scaled as OpenCV's cornerHarris.
/// Input: a u8 or f32 image of one channel. The output is 2-D and f32.
struct HarrisResponse {
  static constexpr std::string_view name = "vision.harris_response";
  /// The side of the window that sums the gradients' products.
  int block = 3;
  /// The size of the Sobel filter: 1, 3, 5 or 7.
  int gradient = 3;
  float k = 0.04f;
  Border border = Border::reflect;

  FOVEAL_OPTIONS(block, gradient, k, border)
};

/// The local maxima of a 2-D f32 image, strongest first. The outermost pixels are left out.
/// So are those where an optional second input, a u8 or bool mask, is 0.
struct FindPeaks {
  static constexpr std::string_view name = "vision.find_peaks";
  /// A peak is above this,
  float threshold = 0;
  /// and above this share of the greatest pixel.
  float quality = 0.01f;
  /// A peak goes if a stronger one that stays is nearer than this.
  float min_distance = 5;
  int64_t capacity = 0;

  FOVEAL_OPTIONS(threshold, quality, min_distance, capacity)
};

/// FindPeaks on the HarrisResponse, as OpenCV's goodFeaturesToTrack.
struct HarrisCorners {
  static constexpr std::string_view name = "vision.harris_corners";
  float threshold = 0;
  float quality = 0.01f;
  float min_distance = 5;
  int block = 3;
  int gradient = 3;
  float k = 0.04f;
  Border border = Border::reflect;
  int64_t capacity = 0;

  FOVEAL_OPTIONS(threshold, quality, min_distance, block, gradient, k, border, capacity)
};

/// FAST-9, in row order. Input: a u8 image of one channel. A corner's strength is the highest
/// threshold that would find it. Where not all fit, the strongest are kept, and of equals the
/// first.
struct FastCorners {
  static constexpr std::string_view name = "vision.fast_corners";
  int threshold = 10;
  /// Keeps only corners that are stronger than their neighbours.
  bool suppress = true;
  int64_t capacity = 0;

  FOVEAL_OPTIONS(threshold, suppress, capacity)
};

inline Tensor canny(const Tensor& image, const Canny& options, const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor harris_response(const Tensor& image, const HarrisResponse& options = {},
                              const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

FOVEAL_API KeyPoints find_peaks(const Tensor& image, const FindPeaks& options = {},
                                const Device& device = {});
FOVEAL_API KeyPoints harris_corners(const Tensor& image, const HarrisCorners& options = {},
                                    const Device& device = {});
FOVEAL_API KeyPoints fast_corners(const Tensor& image, const FastCorners& options = {},
                                  const Device& device = {});

}  // namespace foveal::vision
