#pragma once

// Corners that are good to track, and their places between pixels.

#include "foveal/vision/features.hpp"
#include "foveal/vision/point_list.hpp"

namespace foveal::vision {

/// The lesser eigenvalue of the structure tensor, scaled as OpenCV's cornerMinEigenVal.
/// Input: a u8 or f32 image of one channel. The output is 2-D and f32.
struct MinEigenvalue {
  static constexpr std::string_view name = "vision.min_eigenvalue";
  /// The side of the window that sums the gradients' products.
  int block = 3;
  /// The size of the Sobel filter: 1, 3, 5 or 7.
  int gradient = 3;
  Border border = Border::reflect;

  FOVEAL_OPTIONS(block, gradient, border)
};

/// FindPeaks on the MinEigenvalue, as OpenCV's goodFeaturesToTrack. Inputs: an image, and
/// optionally a u8 or bool mask of where corners may lie.
struct ShiTomasiCorners {
  static constexpr std::string_view name = "vision.shi_tomasi_corners";
  float threshold = 0;
  float quality = 0.01f;
  float min_distance = 5;
  int block = 3;
  int gradient = 3;
  Border border = Border::reflect;
  int64_t capacity = 0;

  FOVEAL_OPTIONS(threshold, quality, min_distance, block, gradient, border, capacity)
};

struct CornerRefinement {
  /// Odd sides from 3 to 255: twice OpenCV's winSize, and 1.
  Size2D window = {11, 11};
  /// The middle of the window, which is left out. Odd sides, or 0 for none.
  Size2D zero_zone = {0, 0};
  /// It ends after so many steps, or after one that is no longer than epsilon.
  int iterations = 30;
  double epsilon = 0.001;
};

inline Tensor min_eigenvalue(const Tensor& image, const MinEigenvalue& options = {},
                             const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

FOVEAL_API KeyPoints shi_tomasi_corners(const Tensor& image, const ShiTomasiCorners& options = {},
                                        const Tensor& mask = {}, const Device& device = {});

/// Moves each corner to where the edges in its window meet, as OpenCV's cornerSubPix. One that
/// would leave its window stays. The image is u8 or f32, of one channel. Returns f32 [N, 2].
FOVEAL_API Tensor refine_corners(const Tensor& image, const PointList& corners,
                                 const CornerRefinement& options = {});

}  // namespace foveal::vision
