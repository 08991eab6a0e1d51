// Converts between a file's channels and depth and the caller's.

#include <limits>

#include "io/codecs.hpp"

namespace foveal::io {

namespace {

template <class Sample>
constexpr uint32_t white = std::numeric_limits<Sample>::max();

// BT.601's, in 15 bits as in OpenCV.
uint32_t luma(const std::array<uint32_t, 3>& rgb) {
  return (rgb[0] * 9798 + rgb[1] * 19235 + rgb[2] * 3735 + (1 << 14)) >> 15;
}

template <class From, class To>
void convert_samples(const Tensor& from, const Tensor& to) {
  const int64_t given = from.shape()[2];
  const int64_t wanted = to.shape()[2];
  const auto rescaled = [](uint32_t sample) {
    return static_cast<To>((sample * white<To> + white<From> / 2) / white<From>);
  };
  const From* pixel = from.data<const From>();
  for (To *out = to.data<To>(), *end = out + to.elements(); out != end; pixel += given) {
    std::array<uint32_t, 3> rgb = {pixel[0], pixel[given < 3 ? 0 : 1], pixel[given < 3 ? 0 : 2]};
    const uint32_t alpha = given % 2 == 0 ? pixel[given - 1] : white<From>;
    if (wanted % 2 == 1 && alpha != white<From>) {
      for (uint32_t& sample : rgb) {
        sample = (sample * alpha + white<From> / 2) / white<From> + white<From> - alpha;
      }
    }
    if (wanted < 3) {
      *out++ = rescaled(luma(rgb));
    } else {
      out[0] = rescaled(rgb[0]);
      out[1] = rescaled(rgb[1]);
      out[2] = rescaled(rgb[2]);
      out += 3;
    }
    if (wanted % 2 == 0) *out++ = rescaled(alpha);
  }
}

template <class Sample>
void mix_inks(const Tensor& cmyk, const Tensor& rgb) {
  const int64_t channels = cmyk.shape()[2];
  const Sample* ink = cmyk.data<const Sample>();
  for (Sample *out = rgb.data<Sample>(), *end = out + rgb.elements(); out != end; ink += channels) {
    for (int c = 0; c < 3; ++c) {
      *out++ = static_cast<Sample>((uint32_t{ink[c]} * ink[3] + white<Sample> / 2) / white<Sample>);
    }
    if (channels > 4) *out++ = ink[4];
  }
}

}  // namespace

Tensor rgb_from_inverted_cmyk(const Tensor& cmyk) {
  const Shape& shape = cmyk.shape();
  Tensor rgb = allocate_image(shape[0], shape[1], shape[2] - 1, cmyk.type());
  (cmyk.type() == DataType::u8 ? mix_inks<uint8_t> : mix_inks<uint16_t>)(cmyk, rgb);
  return rgb;
}

Tensor convert_pixels(const Tensor& pixels, const ReadImage& wanted) {
  const Shape& shape = pixels.shape();
  const int64_t channels = wanted.mode == ImageMode::gray   ? 1
                           : wanted.mode == ImageMode::rgb  ? 3
                           : wanted.mode == ImageMode::rgba ? 4
                                                            : shape[2];
  const DataType type = wanted.type == DataType::none ? pixels.type() : wanted.type;
  if (channels == shape[2] && type == pixels.type()) return pixels;
  Tensor result = allocate_image(shape[0], shape[1], channels, type);
  const auto convert_from = [&]<class From>(From) {
    (type == DataType::u8 ? convert_samples<From, uint8_t>
                          : convert_samples<From, uint16_t>)(pixels, result);
  };
  pixels.type() == DataType::u8 ? convert_from(uint8_t{}) : convert_from(uint16_t{});
  return result;
}

}  // namespace foveal::io
