#pragma once

// Images here are dense u8 [height, width, channels].

#include <string>
#include <string_view>

#include "foveal/tensor.hpp"

namespace foveal::io {

struct Decoded {
  // RGB, as it is stored.
  Tensor pixels;
  // The TIFF structure of its EXIF data, or empty.
  std::string exif;
};

// Refuses sizes that no camera makes, since a small file can claim them.
Tensor allocate_image(int64_t height, int64_t width, int64_t channels);

Decoded decode_jpeg(std::string_view content);
Decoded decode_png(std::string_view content);
Decoded decode_pnm(std::string_view content);
std::string encode_jpeg(const Tensor& image);
std::string encode_png(const Tensor& image);

}  // namespace foveal::io
