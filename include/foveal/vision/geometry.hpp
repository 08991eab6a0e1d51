#pragma once

// Functions that move pixels. Each takes an image of u8, u16, i16 or f32.

#include <array>
#include <optional>

#include "foveal/vision/image.hpp"

namespace foveal::vision {

enum class Interpolation { nearest, bilinear, bicubic, area };

/// What the two images have in common.
enum class Sampling {
  center,         ///< Their outer edges.
  top_left,       ///< The first pixel's centre.
  align_corners,  ///< The first and the last pixels' centres.
};

/// With `nearest` it takes any type, so that a map of labels can be resized.
struct Resize {
  static constexpr std::string_view name = "vision.resize";
  Size2D size = {};
  Interpolation interpolation = Interpolation::bilinear;
  /// By default, as in OpenCV, top_left for nearest and otherwise center. Area has no other.
  std::optional<Sampling> sampling = {};

  FOVEAL_OPTIONS(size, interpolation, sampling)
};

/// Inputs: an image, and an f32 or f64 matrix that takes the input's (x, y, 1) to the output's:
/// [2, 3] for an affine warp, or [3, 3] for a perspective one.
struct Warp {
  static constexpr std::string_view name = "vision.warp";
  Size2D size = {};
  /// Any but area.
  Interpolation interpolation = Interpolation::bilinear;
  /// The matrix takes the output to the input instead.
  bool inverse = false;
  Border border = Border::constant;
  double border_value = 0;

  FOVEAL_OPTIONS(size, interpolation, inverse, border, border_value)
};

/// Inputs: an image, and two 2-D f32 maps with the x and the y to read for each output pixel.
struct Remap {
  static constexpr std::string_view name = "vision.remap";
  /// Any but area.
  Interpolation interpolation = Interpolation::bilinear;
  Border border = Border::constant;
  double border_value = 0;

  FOVEAL_OPTIONS(interpolation, border, border_value)
};

enum class FlipKind {
  horizontal,  ///< Left becomes right.
  vertical,
  both,
};

/// Input: an image of any type.
struct Flip {
  static constexpr std::string_view name = "vision.flip";
  FlipKind kind = FlipKind::horizontal;

  FOVEAL_OPTIONS(kind)
};

/// Turns by right angles. Input: an image of any type.
struct RotateQuarters {
  static constexpr std::string_view name = "vision.rotate_quarters";
  /// Anticlockwise, or if negative clockwise.
  int turns = 1;

  FOVEAL_OPTIONS(turns)
};

inline Tensor flip(const Tensor& image, const Flip& options = {}, const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor rotate_quarters(const Tensor& image, int turns = 1, const Device& device = {}) {
  return compute(RotateQuarters{turns}, {image}, device)[0];
}

inline Tensor resize(const Tensor& image, const Resize& options, const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor warp_affine(const Tensor& image, const std::array<double, 6>& matrix,
                          const Warp& options, const Device& device = {}) {
  return compute(options, {image, Tensor::view(matrix.data(), {2, 3})}, device)[0];
}

inline Tensor warp_perspective(const Tensor& image, const std::array<double, 9>& matrix,
                               const Warp& options, const Device& device = {}) {
  return compute(options, {image, Tensor::view(matrix.data(), {3, 3})}, device)[0];
}

inline Tensor remap(const Tensor& image, const Tensor& map_x, const Tensor& map_y,
                    const Remap& options = {}, const Device& device = {}) {
  return compute(options, {image, map_x, map_y}, device)[0];
}

}  // namespace foveal::vision
