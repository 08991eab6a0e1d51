#include <png.h>
#include <zlib.h>
#include <utility>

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

void append_bytes(png_structp png, png_bytep source, size_t count) {
  static_cast<std::string*>(png_get_io_ptr(png))->append(source, source + count);
}

template <bool Writes>
struct Png {
  // The limit is on the pixels, in place of libpng's on each side.
  Png() { png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); }
  Png(const Png&) = delete;
  Png& operator=(const Png&) = delete;
  ~Png() {
    Writes ? png_destroy_write_struct(&png, &info) : png_destroy_read_struct(&png, &info, nullptr);
  }

  png_structp png = (Writes ? png_create_write_struct : png_create_read_struct)(
      PNG_LIBPNG_VER_STRING, nullptr, throw_png_error, ignore_warning);
  png_infop info = png_create_info_struct(png);
};

png_bytep row_of(const Tensor& image, int64_t y) {
  return reinterpret_cast<png_bytep>(image.raw_data()) +
         y * (image.info().bytes() / image.shape()[0]);
}

}  // namespace

// Not the simplified API: it would apply gamma, which networks were not trained with.
Decoded decode_png(std::string_view content, const ReadImage& options) {
  const Png<false> reader;
  png_structp png = reader.png;
  png_infop info = reader.info;
  png_set_read_fn(png, &content, read_bytes);
  png_read_info(png, info);
  const bool wants_colour = options.mode == ImageMode::rgb || options.mode == ImageMode::rgba;
  const int type = png_get_color_type(png, info);
  const bool has_alpha =
      (type & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(png, info, PNG_INFO_tRNS) != 0;
  // Before libpng takes memory for a row.
  Decoded decoded{allocate_image(
      png_get_image_height(png, info), png_get_image_width(png, info),
      (wants_colour || (type & PNG_COLOR_MASK_COLOR) != 0 ? 3 : 1) + (has_alpha ? 1 : 0),
      png_get_bit_depth(png, info) == 16 ? DataType::u16 : DataType::u8)};
  const Tensor& pixels = decoded.pixels;
  png_set_expand(png);
  png_set_swap(png);
  if (wants_colour) png_set_gray_to_rgb(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  if (std::cmp_not_equal(png_get_rowbytes(png, info), row_of(pixels, 1) - row_of(pixels, 0))) {
    throw_png_error(png, "its channels do not match its header");
  }
  for (int pass = 0; pass < passes; ++pass) {
    for (int64_t y = 0; y < pixels.shape()[0]; ++y) png_read_row(png, row_of(pixels, y), nullptr);
  }
  // A file may have lost its end chunk, which holds nothing.
  constexpr size_t checksum_and_end_bytes = 4 + 12;
  if (content.size() >= checksum_and_end_bytes) png_read_end(png, info);
  png_uint_32 size = 0;
  if (png_bytep exif = nullptr; png_get_eXIf_1(png, info, &size, &exif) != 0) {
    decoded.orientation = exif_orientation({reinterpret_cast<const char*>(exif), size});
  }
  return decoded;
}

std::string encode_png(const Tensor& image) {
  constexpr std::array by_channels = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                      PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
  const Png<true> writer;
  png_structp png = writer.png;
  std::string content;
  png_set_write_fn(png, &content, append_bytes, [](png_structp /*png*/) {});
  png_set_IHDR(png, writer.info, image.shape()[1], image.shape()[0], 8 * size_of(image.type()),
               by_channels.at(image.shape()[2] - 1), PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_BASE,
               PNG_FILTER_TYPE_BASE);
  // In a photo, searching for matches or for each row's best filter gains little for much time.
  png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
  png_set_compression_strategy(png, Z_RLE);
  png_set_compression_buffer_size(png, 1 << 16);
  png_write_info(png, writer.info);
  png_set_swap(png);
  for (int64_t y = 0; y < image.shape()[0]; ++y) png_write_row(png, row_of(image, y));
  png_write_end(png, nullptr);
  return content;
}

}  // namespace foveal::io
