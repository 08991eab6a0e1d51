#pragma once

#include <utility>
#include <vector>

#include "foveal/operator.hpp"

namespace foveal {

enum class Interpolation { nearest, linear, cubic };

/// Where output index i lies in the input, with s = output size / input size. ONNX's modes.
enum class CoordinateMode {
  half_pixel,            ///< (i + ½)/s − ½, as in OpenCV and PyTorch
  half_pixel_symmetric,  ///< As half_pixel, and centred when `scales` give a fractional size.
  pytorch_half_pixel,    ///< As half_pixel, but 0 when the output has one element.
  align_corners,         ///< The first and the last elements coincide.
  top_left,              ///< i/s: ONNX's `asymmetric`
  half_pixel_unshifted,  ///< (i + ½)/s: ONNX's `tf_half_pixel_for_nn`
  crop,                  ///< As align_corners, within `region`: ONNX's `tf_crop_and_resize`
};

enum class NearestRounding { half_down, half_up, floor, ceil };

/// Resamples each axis whose size changes. Input: x, in f32, f16, bf16 or an integer type of up to
/// 16 bits, which is rounded and saturated.
struct Resize {
  static constexpr std::string_view name = "resize";
  /// The whole output shape.
  Shape shape = {};
  Interpolation interpolation = Interpolation::linear;
  CoordinateMode coordinates = CoordinateMode::half_pixel;
  NearestRounding rounding = NearestRounding::half_down;
  /// Widens the filter when shrinking, as Pillow does.
  bool antialias = false;
  /// Gives no weight to samples outside the input. Otherwise they repeat its edge.
  bool exclude_outside = false;
  float cubic_coefficient = -0.75f;
  /// One per axis, where s is not the ratio of the sizes. The nearest pixel then follows from f32
  /// arithmetic, as in ONNX Runtime, so that 1 / 0.2 is 5 however 0.2 was rounded.
  std::vector<double> scales = {};
  /// For CoordinateMode::crop: a start and an end per axis, as fractions of the input.
  std::vector<std::pair<float, float>> region = {};
  /// For CoordinateMode::crop: the result outside the input.
  float outside_value = 0;
  /// For nearest, in place of `scales`: 1/s per axis, which multiplies in f32, as in TFLite.
  std::vector<float> steps = {};

  FOVEAL_OPTIONS(shape, interpolation, coordinates, rounding, antialias, exclude_outside,
                 cubic_coefficient, scales, region, outside_value, steps)
};

/// What lies beyond a map's edges.
enum class GridPadding {
  zeros,
  border,      ///< The nearest pixel.
  reflection,  ///< The map, mirrored where the coordinate is −1 or 1.
};

/// Samples maps at the points of a grid, as ONNX's GridSample and PyTorch's grid_sample do.
///
/// Inputs: x [N, C, ...], with one to three more axes; and grid [N, ..., coordinates], whose last
/// axis is x, then y, then z. Each is f32, f16 or bf16. The output is [N, C] and then the grid's
/// middle axes.
struct GridSample {
  static constexpr std::string_view name = "grid_sample";
  /// For nearest, ties go to the even pixel. The cubic's coefficient is −0.75.
  Interpolation interpolation = Interpolation::linear;
  GridPadding padding = GridPadding::zeros;
  /// Whether −1 and 1 are the centres of the first and last pixels, or their outer edges.
  bool align_corners = false;
  /// If not, the coordinates count pixels from the centre of the first.
  bool normalized = true;

  FOVEAL_OPTIONS(interpolation, padding, align_corners, normalized)
};

inline Tensor resize(const Tensor& x, const Resize& options, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSample& options = {},
                          const Device& device = {}) {
  return compute(options, {x, grid}, device)[0];
}

}  // namespace foveal
