#pragma once

// Images here are dense u8 or u16 [height, width, channels].

#include <string>
#include <string_view>

#include "foveal/io.hpp"

namespace foveal::io {

struct Decoded {
  // As they are stored: grey, grey and alpha, RGB or RGBA.
  Tensor pixels;
  // The number that EXIF and TIFF have for it, from 1 to 8, where 1 is upright.
  int orientation = 1;
};

// Refuses sizes that no camera makes, since a small file can claim them.
void expect_image_fits(int64_t height, int64_t width);
Tensor allocate_image(int64_t height, int64_t width, int64_t channels,
                      DataType type = DataType::u8);

// It keeps the axis of the channels.
Tensor convert_pixels(const Tensor& pixels, const ReadImage& wanted);
// From CMYK in which 0 is full ink. An alpha channel behind that stays.
Tensor rgb_from_inverted_cmyk(const Tensor& cmyk);

// From EXIF data, with or without the "Exif" that JPEG puts before it.
int exif_orientation(std::string_view exif);
Tensor upright(const Decoded& decoded);

// Each goes as far towards the options as its codec does for nothing.
Decoded decode_bmp(std::string_view content, const ReadImage& options);
Decoded decode_jpeg(std::string_view content, const ReadImage& options);
Decoded decode_png(std::string_view content, const ReadImage& options);
Decoded decode_pnm(std::string_view content, const ReadImage& options);
Decoded decode_tiff(std::string_view content, const ReadImage& options);
Decoded decode_webp(std::string_view content, const ReadImage& options);

// Each takes any image, and gives up what its format cannot hold.
std::string encode_bmp(const Tensor& image);
std::string encode_jpeg(const Tensor& image, std::optional<int> quality);
std::string encode_png(const Tensor& image);
std::string encode_pnm(const Tensor& image);
std::string encode_tiff(const Tensor& image);
std::string encode_webp(const Tensor& image, std::optional<int> quality);

}  // namespace foveal::io
