#pragma once

#include "ops/vision/image.hpp"

namespace foveal::ops {

struct FormatTraits {
  std::string_view name;
  // Of the first plane.
  int64_t channels;
  int planes;
  // The pixels that share a U and a V. 0 for a format without them.
  Size2D chroma;
  bool blue_first = false;

  bool is_yuv() const { return chroma.width > 0; }
};

const FormatTraits& traits_of(vision::ColorFormat format);

// Checks a picture that comes as one tensor or as planes, and returns its size.
Size2D expect_picture(vision::ColorFormat given, Inputs planes, Types types = only_u8);

// Whether its planes lie one below the other in a single tensor, so that no band of rows holds a
// part of the picture.
bool is_stacked(vision::ColorFormat format, Inputs planes);

// A new alpha channel's value.
inline double opaque_of(DataType type) {
  return type == DataType::u8 ? UINT8_MAX : type == DataType::u16 ? UINT16_MAX : 1;
}

}  // namespace foveal::ops
