#pragma once

#include <array>

#include "foveal/operator.hpp"

namespace foveal {

enum class ImageFit {
  stretch,  ///< The whole picture, in other proportions if need be.
  crop,     ///< The middle of the picture, in its own proportions.
};

enum class ChannelOrder { rgb, bgr, gray };

/// Turns a picture into a network's input: bilinear resize, then (pixel − mean) / deviation.
/// Input: RGB [height, width, 3], u8 or float. The output is an f32 batch of one.
struct PrepareImage {
  static constexpr std::string_view name = "prepare_image";
  Size2D size = {224, 224};
  ImageFit fit = ImageFit::stretch;
  /// For ImageFit::crop: how much of the tighter side is kept. 0.875 is the usual 224 of 256.
  float crop_fraction = 1;
  /// Smooths when shrinking, as Pillow does and OpenCV does not.
  bool antialias = false;
  ChannelOrder channels = ChannelOrder::rgb;
  /// In the units of the pixels and the order of `channels`. Gray takes the first.
  std::array<float, 3> mean = {0, 0, 0};
  std::array<float, 3> deviation = {255, 255, 255};
  Layout layout = Layout::nchw;

  /// What most ImageNet classifiers were trained with.
  static PrepareImage imagenet() {
    return {.fit = ImageFit::crop,
            .crop_fraction = 0.875f,
            .antialias = true,
            .mean = {123.675f, 116.28f, 103.53f},
            .deviation = {58.395f, 57.12f, 57.375f}};
  }
};

inline Tensor prepare_image(const Tensor& image, const PrepareImage& options = {},
                            const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

}  // namespace foveal
