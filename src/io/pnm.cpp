// Netpbm's grey and colour formats, in binary (P5, P6) and as text (P2, P3).
#include <charconv>

#include "core/errors.hpp"
#include "io/codecs.hpp"

namespace foveal::io {
namespace {

constexpr std::string_view blanks = " \t\r\n\v\f";

void skip_comment(std::string_view& rest) {
  if (rest.starts_with('#')) rest.remove_prefix(std::min(rest.find_first_of("\r\n"), rest.size()));
}

int64_t take_number(std::string_view& rest, std::string_view name, int64_t low, int64_t high) {
  do {
    skip_comment(rest);
    rest.remove_prefix(std::min(rest.find_first_not_of(blanks), rest.size()));
  } while (rest.starts_with('#'));
  if (rest.empty()) invalid("the PNM image is truncated");
  int64_t value = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), value);
  if (error != std::errc() || value < low || value > high) {
    invalid("the PNM image is damaged: expected {} from {} to {}", name, low, high);
  }
  rest.remove_prefix(end - rest.begin());
  return value;
}

}  // namespace

Decoded decode_pnm(std::string_view content, const ReadImage& options) {
  const bool is_text = content[1] < '4';
  const int64_t channels = content[1] == '3' || content[1] == '6' ? 3 : 1;
  content.remove_prefix(2);
  const int64_t width = take_number(content, "a width", 1, INT32_MAX);
  const int64_t height = take_number(content, "a height", 1, INT32_MAX);
  const int64_t white = take_number(content, "a greatest value", 1, UINT16_MAX);
  skip_comment(content);
  const int64_t sample_bytes = !is_text && white > UINT8_MAX ? 2 : 1;
  // One blank ends the header.
  if ((std::ssize(content) - 1) / sample_bytes / channels < width * height) {
    invalid("the PNM image is truncated");
  }
  if (!is_text && content.starts_with("\r\n") &&
      std::ssize(content) == width * height * channels * sample_bytes + 2) {
    content.remove_prefix(1);
  }
  content.remove_prefix(1);

  const bool is_deep = white > UINT8_MAX;
  Decoded decoded{allocate_image(height, width, channels, is_deep ? DataType::u16 : DataType::u8)};
  const int64_t new_white = options.mode == ImageMode::unchanged ? white
                            : is_deep                            ? UINT16_MAX
                                                                 : UINT8_MAX;
  std::byte* out = decoded.pixels.raw_data();
  for (int64_t i = 0; i < width * height * channels; ++i) {
    int64_t sample = is_text ? take_number(content, "a sample", 0, white) : 0;
    for (int64_t j = 0; !is_text && j < sample_bytes; ++j) {
      sample = sample << 8 | static_cast<uint8_t>(content[i * sample_bytes + j]);
    }
    sample = (std::min(sample, white) * new_white + white / 2) / white;
    if (is_deep) {
      reinterpret_cast<uint16_t*>(out)[i] = static_cast<uint16_t>(sample);
    } else {
      out[i] = static_cast<std::byte>(sample);
    }
  }
  return decoded;
}

// From grey or RGB.
std::string encode_pnm(const Tensor& image) {
  const bool is_deep = image.type() == DataType::u16;
  std::string content =
      fmt::format("P{}\n{} {}\n{}\n", image.shape()[2] == 1 ? 5 : 6, image.shape()[1],
                  image.shape()[0], is_deep ? UINT16_MAX : UINT8_MAX);
  const size_t header_bytes = content.size();
  content.append(reinterpret_cast<const char*>(image.raw_data()), image.info().bytes());
  for (size_t i = header_bytes; is_deep && i < content.size(); i += 2) {
    std::swap(content[i], content[i + 1]);
  }
  return content;
}

}  // namespace foveal::io
