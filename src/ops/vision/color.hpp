#pragma once

#include "core/kernel.hpp"
#include "ops/vision/image.hpp"

namespace foveal::ops {

// What a picture's numbers stand for. YUV counts as plain, and has a `chroma`.
enum class ColorModel { plain, hsv, lab, mosaic };

struct FormatTraits {
  std::string_view name;
  // Of the first plane.
  int64_t channels;
  int planes;
  // The pixels that share a U and a V. 0 for a format without them.
  Size2D chroma;
  bool blue_first = false;
  ColorModel model = ColorModel::plain;
  // Of a mosaic: the row and the column of red in its first square.
  Size2D red = {};

  bool is_yuv() const { return chroma.width > 0; }
  bool is_rgb() const { return model == ColorModel::plain && channels >= 3; }
  bool is_color_space() const { return model == ColorModel::hsv || model == ColorModel::lab; }
};

const FormatTraits& traits_of(vision::ColorFormat format);

// Checks a picture that comes as one tensor or as planes, and returns its size.
Size2D expect_picture(vision::ColorFormat given, Inputs planes, Types types = only_u8);

// Whether its planes lie one below the other in a single tensor, so that no band of rows holds a
// part of the picture.
bool is_stacked(vision::ColorFormat format, Inputs planes);

// Whether a request of ConvertColor has HSV or Lab on one side, and whether it reads a mosaic.
inline bool changes_color_space(const Request& request) {
  const auto& op = request.options<vision::ConvertColor>();
  return traits_of(op.from).is_color_space() || traits_of(op.to).is_color_space();
}
inline bool reads_mosaic(const Request& request) {
  return traits_of(request.options<vision::ConvertColor>().from).model == ColorModel::mosaic;
}

// A new alpha channel's value.
inline double opaque_of(DataType type) {
  return type == DataType::u8 ? UINT8_MAX : type == DataType::u16 ? UINT16_MAX : 1;
}

}  // namespace foveal::ops
