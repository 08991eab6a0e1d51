#pragma once

#include "foveal/vision/image.hpp"

namespace foveal::vision {

/// Follows points from one image to the next, by pyramidal Lucas-Kanade.
///
/// Inputs: two u8 images of one channel and one size; key points, or f32 [N, 2] as x, y; and
/// optionally a guess at where they went. Outputs: where they went; bool [N], whether each was
/// found; and f32 [N], the mean absolute difference between its two windows, or 0 if it was lost.
struct OpticalFlow {
  static constexpr std::string_view name = "vision.optical_flow";
  Size2D window = {21, 21};
  /// With the image itself. Levels that are no larger than the window are left out.
  int levels = 4;
  /// A level ends after so many steps, or after one that is no longer than epsilon.
  int iterations = 30;
  float epsilon = 0.01f;
  /// A window with less texture is lost. In OpenCV's unit.
  float min_eigenvalue = 1e-4f;
  /// Between levels, as for GaussianPyramid.
  double scale = 0.5;
  Border border = Border::reflect;
  double border_value = 0;

  FOVEAL_OPTIONS(window, levels, iterations, epsilon, min_eigenvalue, scale, border, border_value)
};

/// One level of OpticalFlow, for pyramids that are kept from frame to frame. Its inputs and outputs
/// are the same, but the points are f32. They stay in the coordinates of the whole image.
struct RefineFlow {
  static constexpr std::string_view name = "vision.refine_flow";
  /// This level's size over the whole image's.
  float scale = 1;
  Size2D window = {21, 21};
  int iterations = 30;
  float epsilon = 0.01f;
  float min_eigenvalue = 1e-4f;
  Border border = Border::reflect;
  double border_value = 0;

  FOVEAL_OPTIONS(scale, window, iterations, epsilon, min_eigenvalue, border, border_value)
};

/// The places of key points. Input: a list of them. The output is f32 [N, 2], as x, y.
struct Positions {
  static constexpr std::string_view name = "vision.positions";
};

struct Tracks {
  Tensor points;
  Tensor found;
  Tensor error;
};

inline Tracks optical_flow(const Tensor& previous, const Tensor& next, const Tensor& points,
                           const OpticalFlow& options = {}, const Tensor& guess = {},
                           const Device& device = {}) {
  const std::vector<Tensor> outputs = compute(options, {previous, next, points, guess}, device);
  return {outputs[0], outputs[1], outputs[2]};
}

inline Tensor positions(const Tensor& keypoints, const Device& device = {}) {
  return compute(Positions{}, {keypoints}, device)[0];
}

}  // namespace foveal::vision
