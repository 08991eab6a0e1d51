#pragma once

// Images here are dense u8 or u16 [height, width, channels].

#include <string>
#include <string_view>

#include "foveal/io.hpp"

namespace foveal::io {

struct Decoded {
  // As they are stored: grey, grey and alpha, RGB or RGBA.
  Tensor pixels;
  // The TIFF structure of its EXIF data, or empty.
  std::string exif;
};

// Refuses sizes that no camera makes, since a small file can claim them.
void expect_image_fits(int64_t height, int64_t width);
Tensor allocate_image(int64_t height, int64_t width, int64_t channels,
                      DataType type = DataType::u8);

// It keeps the axis of the channels.
Tensor convert_pixels(const Tensor& pixels, const ReadImage& wanted);

// Each goes as far towards the mode as its codec does for nothing.
Decoded decode_jpeg(std::string_view content, ImageMode mode, int64_t least_side);
Decoded decode_png(std::string_view content, ImageMode mode);
Decoded decode_pnm(std::string_view content, ImageMode mode);
// From u8 grey or RGB.
std::string encode_jpeg(const Tensor& image);
std::string encode_png(const Tensor& image);

}  // namespace foveal::io
