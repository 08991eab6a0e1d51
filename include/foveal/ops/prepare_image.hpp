#pragma once

#include <array>

#include "foveal/vision/color.hpp"

namespace foveal {

enum class ImageFit {
  stretch,    ///< The whole picture, in other proportions if need be.
  crop,       ///< The middle of the picture, in its own proportions.
  letterbox,  ///< The whole picture in its own proportions, between two bars.
};

enum class ChannelOrder { rgb, bgr, gray };

/// Turns a picture into a network's input, in one pass: colour conversion, crop or letterbox,
/// bilinear resize, and (pixel − mean) / deviation.
/// Inputs: a picture or its planes, as for vision::ConvertColor. The output is a batch of one.
struct PrepareImage {
  static constexpr std::string_view name = "prepare_image";
  Size2D size = {224, 224};
  ImageFit fit = ImageFit::stretch;
  /// For ImageFit::crop: how much of the tighter side is kept. 0.875 is the usual 224 of 256.
  float crop_fraction = 1;
  /// Smooths when shrinking, as Pillow does and OpenCV does not.
  bool antialias = false;
  ChannelOrder channels = ChannelOrder::rgb;
  /// In the units of the pixels, which for u16 are those of u8, and the order of `channels`. Gray
  /// takes the first.
  std::array<float, 3> mean = {0, 0, 0};
  std::array<float, 3> deviation = {255, 255, 255};
  Layout layout = Layout::nchw;
  /// For ImageFit::letterbox: the bars' value, as a pixel.
  float bar_value = 114;
  /// Of the picture. All but YUV may be u16 too, and RGB of any float type.
  vision::ColorFormat format = vision::ColorFormat::rgb;
  vision::ColorStandard standard = vision::ColorStandard::bt601;
  vision::ColorRange range = vision::ColorRange::limited;
  /// Of the result: f32, or for a quantized model u8 or i8.
  DataType type = DataType::f32;
  /// That of the model's input. Without it, integers are the pixels themselves, less 128 for i8,
  /// or with a deviation of 1 the pixels less the mean.
  Quantization quantization = {};

  /// What most ImageNet classifiers were trained with.
  static PrepareImage imagenet() {
    return {.fit = ImageFit::crop,
            .crop_fraction = 0.875f,
            .antialias = true,
            .mean = {123.675f, 116.28f, 103.53f},
            .deviation = {58.395f, 57.12f, 57.375f}};
  }

  FOVEAL_OPTIONS(size, fit, crop_fraction, antialias, channels, mean, deviation, layout, bar_value,
                 format, standard, range, type, quantization)
};

/// Which part of a picture becomes which part of the network's input, for mapping results back.
struct ImagePlacement {
  struct Region {
    int64_t top = 0;
    int64_t left = 0;
    Size2D size;
  };
  Region source;
  Region target;
};

FOVEAL_API ImagePlacement place_image(const PrepareImage& options, Size2D picture);

inline Tensor prepare_image(const Tensor& image, const PrepareImage& options = {},
                            const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

}  // namespace foveal
