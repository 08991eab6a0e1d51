// Pictures from and to memory, files and pipes.

#include <fstream>

#include "core/limits.hpp"
#include "core/mapped_file.hpp"
#include "io/formats.hpp"

namespace foveal::io {

namespace {

// A pipe does not say how long it is, and may never end.
constexpr size_t max_stream_bytes = size_t{1} << 31;

void expect_valid(const ReadImage& options) {
  expect(options.type == DataType::none || options.type == DataType::u8 ||
             options.type == DataType::u16,
         "type", "u8 or u16", options.type);
  expect(options.least_side >= 0, "least_side", "0 or more", options.least_side);
}

// Returns whether there may be more.
bool append_from(std::istream& stream, size_t count, std::string& content) {
  const size_t before = content.size();
  content.resize(before + count);
  stream.read(content.data() + before, static_cast<std::streamsize>(count));
  if (stream.bad()) fail(ErrorKind::io, "cannot read the stream");
  content.resize(before + stream.gcount());
  return stream.good();
}

}  // namespace

void expect_image_fits(int64_t height, int64_t width) {
  if (height > max_pixels || width > max_pixels || height * width > max_pixels) {
    unsupported("the image has {} x {} pixels, and the limit is 2^29", width, height);
  }
}

Tensor allocate_image(int64_t height, int64_t width, int64_t channels, DataType type) {
  expect_image_fits(height, width);
  return Tensor({type, {height, width, channels}});
}

Tensor decode_image(std::string_view content, const ReadImage& options) {
  expect_valid(options);
  Decoded decoded = decoder_for(content)(content, options);
  decoded.pixels = convert_pixels(decoded.pixels, options);
  const Tensor image = upright(decoded);
  return image.shape()[2] == 1 ? image.reshaped(image.shape().slice(0, 2)) : image;
}

Tensor read_image(std::istream& stream, const ReadImage& options) {
  expect_valid(options);
  if (!stream) fail(ErrorKind::io, "cannot read the stream");
  std::string content;
  append_from(stream, signature_bytes, content);
  // What is no picture is refused without waiting for its end.
  decoder_for(content);
  constexpr size_t chunk_bytes = size_t{1} << 16;
  while (append_from(stream, chunk_bytes, content)) {
    if (content.size() + chunk_bytes > max_stream_bytes) {
      unsupported("a picture from a stream must be under 2 GiB");
    }
  }
  return decode_image(content, options);
}

Tensor read_image(const std::filesystem::path& path, const ReadImage& options) {
  expect_valid(options);
  return in_context(path.string(), [&] {
    if (std::error_code ignored; !std::filesystem::is_other(path, ignored)) {
      return decode_image(MappedFile(path).content(), options);
    }
    std::ifstream pipe(path, std::ios::binary);
    if (!pipe) {
      fail(ErrorKind::io, "cannot read the file: {}", std::generic_category().message(errno));
    }
    return read_image(pipe, options);
  });
}

std::string encode_image(const Tensor& image, std::string_view format, std::optional<int> quality) {
  Shape shape = image.shape();
  if (shape.size() == 2) shape.push_back(1);
  const bool fits = (image.type() == DataType::u8 || image.type() == DataType::u16) &&
                    shape.size() == 3 && shape[2] <= 4;
  expect(fits && image.elements() > 0 && shape[0] * shape[1] <= max_pixels, "image",
         "u8 or u16 [height, width, 1 to 4], with 1 to 2^29 pixels", image.info());
  return encode_as(image.to_host().contiguous().reshaped(shape), format, quality);
}

void write_image(const std::filesystem::path& path, const Tensor& image,
                 const WriteImage& options) {
  const std::string format = options.format.empty() ? path.extension().string() : options.format;
  write_file(path, in_context(path.string(),
                              [&] { return encode_image(image, format, options.quality); }));
}

}  // namespace foveal::io
