#include <png.h>

#include "core/errors.hpp"
#include "io/codecs.hpp"

namespace foveal::io {

namespace {

// libpng's error handler must not return, and its frames can be unwound.
[[noreturn]] void throw_png_error(png_structp /*png*/, png_const_charp message) {
  invalid("the PNG is damaged: {}", message);
}
void ignore_warning(png_structp /*png*/, png_const_charp /*message*/) {}

void read_bytes(png_structp png, png_bytep destination, size_t count) {
  std::string_view& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  if (count > rest.size()) invalid("the PNG is truncated");
  rest.remove_prefix(rest.copy(reinterpret_cast<char*>(destination), count));
}

struct Reader {
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }

  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_png_error, ignore_warning);
  png_infop info = png_create_info_struct(png);
};

}  // namespace

// Not the simplified API: it would apply gamma, which networks were not trained with.
Decoded decode_png(std::string_view content) {
  const Reader reader;
  png_structp png = reader.png;
  png_set_read_fn(png, &content, read_bytes);
  png_read_info(png, reader.info);
  png_set_expand(png);
  png_set_scale_16(png);
  png_set_strip_alpha(png);
  png_set_gray_to_rgb(png);
  png_set_interlace_handling(png);
  png_read_update_info(png, reader.info);

  Decoded decoded{allocate_image(png_get_image_height(png, reader.info),
                                 png_get_image_width(png, reader.info), 3)};
  std::vector<png_bytep> rows(decoded.pixels.shape()[0]);
  for (size_t y = 0; y < rows.size(); ++y) {
    rows[y] = decoded.pixels.data<uint8_t>() + y * decoded.pixels.strides()[0];
  }
  png_read_image(png, rows.data());
  png_read_end(png, reader.info);
  png_uint_32 size = 0;
  if (png_bytep exif = nullptr; png_get_eXIf_1(png, reader.info, &size, &exif) != 0) {
    decoded.exif.assign(exif, exif + size);
  }
  return decoded;
}

std::string encode_png(const Tensor& image) {
  const int64_t channels = image.shape()[2];
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.shape()[1]),
                .height = static_cast<png_uint_32>(image.shape()[0]),
                .format = channels == 1   ? PNG_FORMAT_GRAY
                          : channels == 3 ? PNG_FORMAT_RGB
                                          : PNG_FORMAT_RGBA};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string content(size, '\0');
  if (png_image_write_to_memory(&png, content.data(), &size, 0, image.raw_data(), 0, nullptr) ==
      0) {
    invalid("cannot make a PNG: {}", png.message);
  }
  content.resize(size);
  return content;
}

}  // namespace foveal::io
