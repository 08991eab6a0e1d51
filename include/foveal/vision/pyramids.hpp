#pragma once

// Each takes images of u8, u16, i16 or f32. A pyramid is a list of images, largest first.

#include "foveal/vision/image.hpp"

namespace foveal::vision {

/// A 5×5 Gaussian blur, at every second pixel. Odd sides round up.
struct PyramidDown {
  static constexpr std::string_view name = "vision.pyramid_down";
  Border border = Border::reflect;
  double border_value = 0;

  FOVEAL_OPTIONS(border, border_value)
};

/// Doubles each side, with the same blur.
struct PyramidUp {
  static constexpr std::string_view name = "vision.pyramid_up";
  /// Twice the input's sides, which is the default, or one less.
  Size2D size = {};

  FOVEAL_OPTIONS(size)
};

/// 2^(−1/4), the scale between ORB's levels.
inline constexpr double orb_scale = 0.8408964152537145;

/// The first level is the image itself.
struct GaussianPyramid {
  static constexpr std::string_view name = "vision.gaussian_pyramid";
  int levels = 4;
  /// From 0.5, which is PyramidDown, to below 1, which blurs by 5×5 and resizes bilinearly.
  double scale = 0.5;
  Border border = Border::reflect;
  double border_value = 0;

  FOVEAL_OPTIONS(levels, scale, border, border_value)
};

/// Each level is the detail that the next lacks: i16 from u8, and otherwise f32. The last is the
/// Gaussian pyramid's.
struct LaplacianPyramid {
  static constexpr std::string_view name = "vision.laplacian_pyramid";
  int levels = 4;
  Border border = Border::reflect;
  double border_value = 0;

  FOVEAL_OPTIONS(levels, border, border_value)
};

/// Inputs: the levels of a Laplacian pyramid. The output is its image, exact for integers.
struct LaplacianReconstruct {
  static constexpr std::string_view name = "vision.laplacian_reconstruct";
};

inline Tensor pyramid_down(const Tensor& image, const PyramidDown& options = {},
                           const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor pyramid_up(const Tensor& image, const PyramidUp& options = {},
                         const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline std::vector<Tensor> gaussian_pyramid(const Tensor& image,
                                            const GaussianPyramid& options = {},
                                            const Device& device = {}) {
  return compute(options, {image}, device);
}

inline std::vector<Tensor> laplacian_pyramid(const Tensor& image,
                                             const LaplacianPyramid& options = {},
                                             const Device& device = {}) {
  return compute(options, {image}, device);
}

inline Tensor laplacian_reconstruct(const std::vector<Tensor>& levels, const Device& device = {}) {
  return compute(LaplacianReconstruct{}, levels, device)[0];
}

}  // namespace foveal::vision
