// stb_image unpacks the pixels. It reads past a file's end as zeros, takes colours beyond a short
// palette from its stack, and knows neither run lengths nor some of the headers. So it is given
// each file in one checked, plain form, which is also the form that is written.

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_BMP
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_MAX_DIMENSIONS (1 << 29)
#include <stb/stb_image.h>
#include <utility>

#include "core/errors.hpp"
#include "foveal/vision/color.hpp"
#include "io/codecs.hpp"

namespace foveal::io {

namespace {

constexpr size_t bmp_file_header_bytes = 14;
// The header that follows is known by its size.
constexpr size_t os2_header_bytes = 12;
constexpr size_t info_header_bytes = 40;
constexpr size_t alpha_header_bytes = 56;
constexpr size_t v4_header_bytes = 108;

enum class BmpCompression : uint32_t { none = 0, rle8 = 1, rle4 = 2, masks = 3, alpha_masks = 6 };

struct BmpHeader {
  int64_t height = 0;
  int64_t width = 0;
  bool top_down = false;
  int64_t bits = 0;
  BmpCompression compression = BmpCompression::none;
  // Of red, green, blue and alpha.
  std::array<uint32_t, 4> masks = {};
  // As 0xRRGGBB, for pixels of up to 8 bits.
  std::vector<uint32_t> palette = {};

  int64_t row_bytes() const { return (width * bits + 31) / 32 * 4; }
};

[[noreturn]] void refuse_truncated_bmp() { invalid("the BMP is truncated"); }

uint32_t number_at(std::string_view content, size_t offset, size_t bytes) {
  if (offset + bytes > content.size()) refuse_truncated_bmp();
  uint32_t value = 0;
  for (size_t i = 0; i < bytes; ++i) {
    value |= uint32_t{static_cast<uint8_t>(content[offset + i])} << 8 * i;
  }
  return value;
}

// The fields of a header, one after the other.
struct BmpFields {
  std::string_view content;
  size_t offset = 0;

  uint32_t take(size_t bytes) {
    return number_at(content, std::exchange(offset, offset + bytes), bytes);
  }
};

void expect_known_pixels(const BmpHeader& header) {
  using enum BmpCompression;
  const int64_t bits = header.bits;
  const bool has_masks = header.compression == masks || header.compression == alpha_masks;
  const bool is_plain =
      bits == 1 || bits == 4 || bits == 8 || bits == 16 || bits == 24 || bits == 32;
  if (!(header.compression == none && is_plain) && !(has_masks && (bits == 16 || bits == 32)) &&
      !(header.compression == rle8 && bits == 8) && !(header.compression == rle4 && bits == 4)) {
    unsupported("the BMP is damaged or of an unusual kind: it has {} bits and compression {}", bits,
                static_cast<uint32_t>(header.compression));
  }
}

// Leaves `content` at the pixels.
BmpHeader take_bmp_header(std::string_view& content) {
  BmpFields fields{content, bmp_file_header_bytes - 4};
  const size_t pixels_offset = fields.take(4);
  const size_t header_bytes = fields.take(4);
  const bool is_os2 = header_bytes == os2_header_bytes;
  const size_t header_end = bmp_file_header_bytes + header_bytes;
  if ((!is_os2 && header_bytes < info_header_bytes) || pixels_offset < header_end) {
    invalid("the BMP is damaged: its header has {} bytes, and its pixels begin at {}", header_bytes,
            pixels_offset);
  }
  if (pixels_offset > content.size()) refuse_truncated_bmp();

  BmpHeader header;
  header.width = static_cast<int32_t>(fields.take(is_os2 ? 2 : 4));
  const int64_t height = static_cast<int32_t>(fields.take(is_os2 ? 2 : 4));
  header.height = std::abs(height);
  header.top_down = height < 0;
  if (header.width <= 0 || height == 0) invalid("the BMP is damaged: it has no pixels");
  expect_image_fits(header.height, header.width);
  fields.take(2);  // The planes, of which there is always one.
  header.bits = fields.take(2);
  if (!is_os2) header.compression = static_cast<BmpCompression>(fields.take(4));
  expect_known_pixels(header);

  if (header.bits <= 8) {
    const size_t entry_bytes = is_os2 ? 3 : 4;
    header.palette.resize(size_t{1} << header.bits);
    const size_t stored =
        std::min(header.palette.size(), (pixels_offset - header_end) / entry_bytes);
    if (stored == 0) invalid("the BMP is damaged: it has no palette");
    for (size_t i = 0; i < stored; ++i) {
      header.palette[i] = number_at(content, header_end + i * entry_bytes, 3);
    }
  } else if (header.compression != BmpCompression::none) {
    const bool has_alpha =
        header_bytes >= alpha_header_bytes || header.compression == BmpCompression::alpha_masks;
    fields.offset = bmp_file_header_bytes + info_header_bytes;
    for (size_t i = 0; i < (has_alpha ? 4U : 3U); ++i) header.masks[i] = fields.take(4);
    header.compression = BmpCompression::masks;
  }
  content.remove_prefix(pixels_offset);
  return header;
}

// Gives rows of 8 bits, and makes the header say so. Pixels that are skipped get the first colour.
Tensor expand_runs(std::string_view runs, BmpHeader& header) {
  enum Escape { end_of_row, end_of_picture, jump };
  const bool nibbles = header.bits == 4;
  header.bits = 8;
  header.compression = BmpCompression::none;
  header.palette.resize(256);
  const int64_t row_bytes = header.row_bytes();
  Tensor rows = Tensor::zeros({DataType::u8, {header.height, row_bytes}});
  auto* const indices = rows.data<uint8_t>();
  BmpFields fields{runs};
  int64_t x = 0;
  int64_t y = 0;
  const auto put = [&](uint32_t byte, uint32_t place) {
    if (x < header.width) {
      indices[y * row_bytes + x] = !nibbles ? byte : place % 2 == 0 ? byte >> 4 : byte & 15;
    }
    ++x;
  };
  while (y < header.height - 1 || (y == header.height - 1 && x < header.width)) {
    const uint32_t count = fields.take(1);
    const uint32_t value = fields.take(1);
    if (count > 0) {
      for (uint32_t i = 0; i < count; ++i) put(value, i);
    } else if (value == end_of_row) {
      x = 0;
      ++y;
    } else if (value == end_of_picture) {
      break;
    } else if (value == jump) {
      x += fields.take(1);
      y += fields.take(1);
    } else {
      for (uint32_t i = 0, byte = 0; i < value; ++i) {
        if (!nibbles || i % 2 == 0) byte = fields.take(1);
        put(byte, i);
      }
      fields.offset += fields.offset % 2;
    }
  }
  return rows;
}

// With its rows still to be filled in, at the end.
std::string plain_bmp(const BmpHeader& header) {
  const bool has_masks = header.compression == BmpCompression::masks;
  const size_t header_bytes = has_masks ? v4_header_bytes : info_header_bytes;
  const size_t pixels_offset = bmp_file_header_bytes + header_bytes + 4 * header.palette.size();
  const size_t pixel_bytes = header.height * header.row_bytes();
  if (pixels_offset + pixel_bytes > INT32_MAX) unsupported("a BMP must be under 2 GiB");
  std::string content = "BM";
  const auto put = [&](auto value, size_t bytes = 4) {
    for (size_t i = 0; i < bytes; ++i) {
      content += static_cast<char>(static_cast<uint32_t>(value) >> 8 * i);
    }
  };
  constexpr int planes = 1;
  constexpr int pixels_per_metre = 3780;  // 96 to the inch
  constexpr uint32_t srgb = 0x73524742;
  put(pixels_offset + pixel_bytes);
  put(0);
  put(pixels_offset);
  put(header_bytes);
  put(header.width);
  put(header.top_down ? -header.height : header.height);
  put(planes, 2);
  put(header.bits, 2);
  put(header.compression);
  put(pixel_bytes);
  put(pixels_per_metre);
  put(pixels_per_metre);
  if (has_masks) {
    content.resize(bmp_file_header_bytes + info_header_bytes);
    for (const uint32_t mask : header.masks) put(mask);
    put(srgb);
  }
  content.resize(bmp_file_header_bytes + header_bytes);
  for (const uint32_t colour : header.palette) put(colour);
  content.resize(pixels_offset + pixel_bytes);
  return content;
}

// The usual kind needs no unpacking, and stb_image would take it byte by byte.
Tensor rgb_from_rows(const BmpHeader& header, std::string_view rows) {
  const int64_t step = header.top_down ? header.row_bytes() : -header.row_bytes();
  const void* top = rows.data() + (header.top_down ? 0 : (header.height - 1) * header.row_bytes());
  const TensorInfo info(DataType::u8, {header.height, header.width, 3});
  return vision::convert_color(Tensor::view(info.with_strides({step, 3, 1}), top),
                               {vision::ColorFormat::bgr, vision::ColorFormat::rgb});
}

constexpr uint32_t gray_colour(uint32_t level) { return level * 0x010101; }

}  // namespace

Decoded decode_bmp(std::string_view content, const ReadImage& /*options*/) {
  BmpHeader header = take_bmp_header(content);
  Tensor expanded;
  if (header.compression == BmpCompression::rle8 || header.compression == BmpCompression::rle4) {
    expanded = expand_runs(content, header);
    content = {reinterpret_cast<const char*>(expanded.raw_data()),
               static_cast<size_t>(expanded.elements())};
  }
  const int64_t pixel_bytes = header.height * header.row_bytes();
  // Some programs do not pad the last row.
  if (std::ssize(content) <
      pixel_bytes - header.row_bytes() + (header.width * header.bits + 7) / 8) {
    refuse_truncated_bmp();
  }
  if (header.bits == 24) return {rgb_from_rows(header, content)};
  const bool is_gray =
      !header.palette.empty() && std::ranges::all_of(header.palette, [](uint32_t colour) {
        return colour == gray_colour(colour & 0xff);
      });
  const bool has_alpha =
      header.compression == BmpCompression::masks ? header.masks[3] != 0 : header.bits == 32;
  const int channels = is_gray ? 1 : has_alpha ? 4 : 3;
  const Tensor pixels = allocate_image(header.height, header.width, channels);

  std::string plain = plain_bmp(header);
  content.copy(plain.data() + plain.size() - pixel_bytes, pixel_bytes);
  int width = 0;
  int height = 0;
  const std::unique_ptr<uint8_t, decltype(&stbi_image_free)> unpacked(
      stbi_load_from_memory(reinterpret_cast<const uint8_t*>(plain.data()),
                            static_cast<int>(plain.size()), &width, &height, nullptr, channels),
      stbi_image_free);
  if (!unpacked) invalid("the BMP is damaged or of an unusual kind: {}", stbi_failure_reason());
  std::copy_n(unpacked.get(), pixels.elements(), pixels.data<uint8_t>());
  return {pixels};
}

// stb_image_write would store grey as RGB.
std::string encode_bmp(const Tensor& image) {
  const Tensor pixels = convert_pixels(
      image, {image.shape()[2] == 2 ? ImageMode::rgba : ImageMode::unchanged, DataType::u8});
  const int64_t channels = pixels.shape()[2];
  BmpHeader header{.height = image.shape()[0], .width = image.shape()[1], .bits = 8 * channels};
  for (uint32_t level = 0; channels == 1 && level < 256; ++level) {
    header.palette.push_back(gray_colour(level));
  }
  if (channels == 4) {
    header.compression = BmpCompression::masks;
    header.masks = {0xff0000, 0xff00, 0xff, 0xff000000};
  }
  std::string content = plain_bmp(header);
  const int64_t row_samples = header.width * channels;
  for (int64_t y = 0; y < header.height; ++y) {
    // The rows go upwards, and blue comes first.
    char* row = content.data() + content.size() - (y + 1) * header.row_bytes();
    std::copy_n(pixels.data<const uint8_t>() + y * row_samples, row_samples, row);
    for (int64_t i = 0; channels > 1 && i < row_samples; i += channels) {
      std::swap(row[i], row[i + 2]);
    }
  }
  return content;
}

}  // namespace foveal::io
