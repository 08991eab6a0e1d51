#pragma once

// Files. Link foveal::io for these: the core library has no codec.

#include <filesystem>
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

/// Reads a JPEG, PNG, PPM or PGM, turned upright by its EXIF orientation. The content tells the
/// format, whatever the name.
FOVEAL_API Tensor read_image(const std::filesystem::path& path, const ReadImage& options = {});

/// Writes u8 or u16 [height, width] or [height, width, 1 to 4] as the extension says: .png or .jpg.
/// A JPEG has 8 bits, and what is transparent is laid over white.
FOVEAL_API void write_image(const std::filesystem::path& path, const Tensor& image);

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
