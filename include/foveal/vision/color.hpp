#pragma once

#include "foveal/vision/image.hpp"

namespace foveal::vision {

/// With the shape of a picture of H×W in one tensor, as OpenCV lays it out. Where chroma is halved,
/// that side must be even.
enum class ColorFormat {
  rgb,     ///< [H, W, 3]
  bgr,     ///< [H, W, 3]
  rgba,    ///< [H, W, 4]
  bgra,    ///< [H, W, 4]
  gray,    ///< [H, W]
  yuyv,    ///< [H, W, 2]: Y U Y V
  uyvy,    ///< [H, W, 2]: U Y V Y
  nv12,    ///< [H·3/2, W]: Y, and then U V pairs. Or as planes, [H, W] and [H/2, W/2, 2].
  nv21,    ///< The same with V U pairs.
  i420,    ///< [H·3/2, W]: Y, U and V in turn. Or as planes, [H, W] and twice [H/2, W/2].
  yuv444,  ///< [H·3, W]: Y, U and V in turn. Or as three planes of [H, W].
  /// [H, W, 3]. In u8 the hue is in steps of 2°, below 180. In f32 it is in degrees, and the rest
  /// reach 1.
  hsv,
  /// [H, W, 3]: CIE L*a*b* of sRGB. In u8, L is scaled to 255, and 128 is added to a and b.
  lab,
  bayer_rggb,  ///< [H, W]: a sensor's mosaic, named by its first square of 2×2.
  bayer_bggr,
  bayer_grbg,
  bayer_gbrg,
};

enum class ColorStandard { bt601, bt709 };

/// Limited is video's range, with black at 16 and white at 235. It applies to YUV alone.
enum class ColorRange { limited, full };

/// Inputs: a u8 image, or the two or three planes of a planar one. The output is one tensor. Among
/// RGB formats and grey it takes u16 too, and f32, for which opaque is 1. From YUV, grey is the Y
/// plane. HSV and Lab come from and go to the RGB formats, in u8 or in f32 from 0 to 1. A mosaic of
/// u8 or u16 goes to those or to grey, by bilinear interpolation.
struct ConvertColor {
  static constexpr std::string_view name = "vision.convert_color";
  ColorFormat from = ColorFormat::rgb;
  ColorFormat to = ColorFormat::gray;
  ColorStandard standard = ColorStandard::bt601;
  ColorRange range = ColorRange::limited;
  /// From RGB to 4:2:0: the mean of four pixels' chroma, where OpenCV takes the first one's.
  bool average_chroma = false;

  FOVEAL_OPTIONS(from, to, standard, range, average_chroma)
};

/// Input: an image of u8, u16, i16 or f32. The outputs are 2-D.
struct ExtractChannels {
  static constexpr std::string_view name = "vision.extract_channels";
  /// Each at most once. None means all.
  Dims channels = {};

  FOVEAL_OPTIONS(channels)
};

/// Inputs: two to four 2-D images of one size and type.
struct CombineChannels {
  static constexpr std::string_view name = "vision.combine_channels";
};

/// The Y, U and V of a picture in a YUV format, each at its own size. Inputs: as for ConvertColor.
struct ExtractYuv {
  static constexpr std::string_view name = "vision.extract_yuv";
  ColorFormat format = ColorFormat::nv12;

  FOVEAL_OPTIONS(format)
};

/// The opposite. Inputs: y, u and v.
struct CombineYuv {
  static constexpr std::string_view name = "vision.combine_yuv";
  ColorFormat format = ColorFormat::nv12;

  FOVEAL_OPTIONS(format)
};

inline Tensor convert_color(const Tensor& image, const ConvertColor& options,
                            const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor convert_planes(const std::vector<Tensor>& planes, const ConvertColor& options,
                             const Device& device = {}) {
  return compute(options, planes, device)[0];
}

inline std::vector<Tensor> extract_channels(const Tensor& image,
                                            const ExtractChannels& options = {},
                                            const Device& device = {}) {
  return compute(options, {image}, device);
}

inline Tensor combine_channels(const std::vector<Tensor>& planes, const Device& device = {}) {
  return compute(CombineChannels{}, planes, device)[0];
}

inline std::vector<Tensor> extract_yuv(const Tensor& image, const ExtractYuv& options,
                                       const Device& device = {}) {
  return compute(options, {image}, device);
}

inline Tensor combine_yuv(const Tensor& y, const Tensor& u, const Tensor& v,
                          const CombineYuv& options, const Device& device = {}) {
  return compute(options, {y, u, v}, device)[0];
}

}  // namespace foveal::vision
