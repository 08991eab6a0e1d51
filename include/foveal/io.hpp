#pragma once

// Files. Link foveal::io for these: the core library has no codec.

#include <filesystem>
#include <iosfwd>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "foveal/tensor.hpp"

namespace foveal::io {

enum class ImageMode {
  rgb,        ///< [height, width, 3]. What is transparent is laid over white.
  gray,       ///< [height, width], likewise, by BT.601's weights.
  rgba,       ///< [height, width, 4]
  unchanged,  ///< The file's channels: grey, grey and alpha, RGB or RGBA.
};

struct ReadImage {
  ImageMode mode = ImageMode::rgb;
  /// u8 or u16, in which white is 65535. By default u16 for a file with more than 8 bits.
  DataType type = DataType::none;
  /// Unless it is 0, a JPEG is decoded at a half, a quarter or an eighth of its size, which is much
  /// faster, if both sides still have so many pixels.
  int64_t least_side = 0;
};

struct WriteImage {
  /// As for encode_image.
  std::optional<int> quality = {};
  /// Likewise. By default the path's extension tells it.
  std::string format = {};
};

/// The usual extension of each picture format in this build: jpg, png, ppm and pgm, and unless they
/// were left out, webp, bmp and tiff.
FOVEAL_API std::vector<std::string> image_formats();

/// Reads a picture from a file or a pipe, and turns it upright by its orientation. The content
/// tells the format, whatever the name. Of several frames or pages it takes the first.
FOVEAL_API Tensor read_image(const std::filesystem::path& path, const ReadImage& options = {});
/// The same, from all that is left of a stream.
FOVEAL_API Tensor read_image(std::istream& stream, const ReadImage& options = {});
/// The same, from a file's content.
FOVEAL_API Tensor decode_image(std::string_view content, const ReadImage& options = {});
inline Tensor decode_image(std::span<const std::byte> content, const ReadImage& options = {}) {
  return decode_image(
      std::string_view(reinterpret_cast<const char*>(content.data()), content.size()), options);
}

/// The content of a file, from u8 or u16 [height, width] or [height, width, 1 to 4]. `format` is an
/// extension, such as "png". JPEG, WebP and BMP have 8 bits. For JPEG, PPM and PGM, what is
/// transparent is laid over white.
///
/// `quality`, from 1 to 100, is for JPEG, where it is otherwise 95, and for WebP, which is
/// otherwise lossless.
FOVEAL_API std::string encode_image(const Tensor& image, std::string_view format,
                                    std::optional<int> quality = {});
/// Writes that to a file or a pipe.
FOVEAL_API void write_image(const std::filesystem::path& path, const Tensor& image,
                            const WriteImage& options = {});

/// Reads a NumPy file of either byte order, in C or Fortran order. The result is dense.
FOVEAL_API Tensor read_npy(const std::filesystem::path& path);
FOVEAL_API void write_npy(const std::filesystem::path& path, const Tensor& tensor);

/// The tensors of a safetensors file, sorted by name.
FOVEAL_API NamedTensors read_safetensors(const std::filesystem::path& path);

/// One class name per line of a UTF-8 file.
FOVEAL_API std::vector<std::string> read_labels(const std::filesystem::path& path);

/// Like every writer here, replaces the file whole or leaves it as it was.
FOVEAL_API void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace foveal::io
