#include "drawing/brush.hpp"

#include <bit>
#include <cmath>

#include "core/errors.hpp"

namespace foveal::drawing {

namespace {

constexpr int64_t mask_block = 16;

// One block of a dense row. The same weight for all samples lets the loops be vectorised.
template <class AnyPen, class Sample = typename AnyPen::Sample>
void tint_block(Sample* samples, const Sample* colors, const uint8_t* mask, int64_t pixels,
                typename AnyPen::Weight weight) {
  constexpr int channels = AnyPen::channels;
  // Most of a mask is in blocks that are all clear or all set.
  if (pixels == mask_block) {
    std::array<uint64_t, 2> words;
    std::memcpy(words.data(), mask, mask_block);
    if ((words[0] | words[1]) == 0) return;
    constexpr uint64_t ones = 0x0101010101010101;
    const auto zero_bytes = [](uint64_t word) { return (word - ones) & ~word & ones << 7; };
    if ((zero_bytes(words[0]) | zero_bytes(words[1])) == 0) {
#pragma GCC unroll 1
      for (int i = 0; i < mask_block * channels; ++i) {
        samples[i] = AnyPen::mixed(samples[i], colors[i], weight);
      }
      return;
    }
  }
  // A byte of the mask for each sample.
  std::array<uint8_t, mask_block * channels + sizeof(uint32_t)> chosen;
  for (int64_t x = 0; x < pixels && channels > 1; ++x) {
    const uint32_t repeated = mask[x] * 0x01010101U;
    std::memcpy(&chosen[x * channels], &repeated, sizeof repeated);
  }
  using Bits = std::conditional_t<std::is_integral_v<Sample>, Sample, uint32_t>;
  for (int64_t i = 0; i < pixels * channels; ++i) {
    const Bits keeps = (channels > 1 ? chosen[i] : mask[i]) == 0 ? static_cast<Bits>(-1) : 0;
    const auto tinted = std::bit_cast<Bits>(AnyPen::mixed(samples[i], colors[i], weight));
    samples[i] = std::bit_cast<Sample>(
        static_cast<Bits>((std::bit_cast<Bits>(samples[i]) & keeps) | (tinted & ~keeps)));
  }
}

// Rounded and saturated for integers.
std::array<float, 4> channel_values(const vision::Color& color, DataType type, int64_t channels) {
  const int64_t without_alpha = channels < 3 ? 1 : 3;
  if (color.count != 1 && color.count != without_alpha && color.count != channels) {
    invalid("color: expected one value, or one for each of the image's {} channels, got {}",
            channels, color.count);
  }
  const double opaque = type == DataType::u8 ? UINT8_MAX : type == DataType::u16 ? UINT16_MAX : 1;
  std::array<float, 4> values{};
  for (int c = 0; c < channels; ++c) {
    double value = c < color.count ? color.values[c] : c < without_alpha ? color.values[0] : opaque;
    if (type != DataType::f32) {
      expect(!std::isnan(value), "color", "numbers", value);
      value = std::nearbyint(std::clamp(value, 0.0, opaque));
    }
    values[c] = static_cast<float>(value);
  }
  return values;
}

}  // namespace

void expect_in_reach(std::string_view name, vision::PixelPoint point) {
  if (is_in_reach(point)) return;
  invalid("{}: expected coordinates from -2^29 to 2^29, got ({}, {})", name, point.x, point.y);
}

Brush::Brush(const Tensor& image, const vision::Color& color)
    : type_(image.type()), channels_(image.rank() == 3 ? image.shape()[2] : 1) {
  expect((type_ == DataType::u8 || type_ == DataType::u16 || type_ == DataType::f32) &&
             (image.rank() == 2 || image.rank() == 3) && channels_ >= 1 && channels_ <= 4,
         "image", "u8, u16 or f32 [height, width] or [height, width, 1 to 4]", image.info());
  if (!image.is_writable()) invalid("image: it is read-only, so draw on a copy");
  const int64_t sample_bytes = size_of(type_);
  raster_ = {.origin = image.raw_data(),
             .height = image.shape()[0],
             .width = image.shape()[1],
             .row_step = image.strides()[0] * sample_bytes,
             .pixel_step = image.strides()[1] * sample_bytes,
             .channel_step = channels_ == 1 ? sample_bytes : image.strides()[2] * sample_bytes};
  is_dense_ =
      raster_.channel_step == sample_bytes && raster_.pixel_step == channels_ * sample_bytes;
  color_ = channel_values(color, type_, channels_);
}

void Brush::set_pixels(std::byte* first, int64_t count) const {
  with_pen([=, step = raster_.pixel_step](auto pen) {
#pragma GCC unroll 1
    for (int64_t x = 0; x < count; ++x) pen.set(first + x * step);
  });
}

void Brush::fill(int64_t y, int64_t begin, int64_t end) {
  if (begin >= end) return;
  std::byte* out = raster_.origin + y * raster_.row_step + begin * raster_.pixel_step;
  if (!is_dense_) return set_pixels(out, end - begin);
  int64_t bytes = (end - begin) * raster_.pixel_step;
  if (raster_.pixel_step == 1) {
    std::memset(out, static_cast<int>(color_[0]), bytes);
    return;
  }
  if (pattern_bytes_ == 0) {
    set_pixels(pattern_.data(), pattern_unit / raster_.pixel_step);
    pattern_bytes_ = pattern_unit;
  }
  for (; pattern_bytes_ < std::min<int64_t>(bytes, std::ssize(pattern_)); pattern_bytes_ *= 2) {
    std::memcpy(pattern_.data() + pattern_bytes_, pattern_.data(), pattern_bytes_);
  }
  for (; bytes > 0; bytes -= pattern_bytes_, out += pattern_bytes_) {
    std::memcpy(out, pattern_.data(), std::min(bytes, pattern_bytes_));
  }
}

void Brush::stamp(int64_t top, int64_t left, Size2D size, const uint8_t* coverage,
                  int64_t coverage_step) const {
  with_pen([=](auto pen) {
    for (int64_t y = 0; y < size.height; ++y) {
      for (int64_t x = 0; x < size.width; ++x) {
        const float level = coverage[y * coverage_step + x];
        if (level > 0) pen.mix(pen.at(top + y, left + x), pen.weight_of(level / UINT8_MAX));
      }
    }
  });
}

void Brush::tint(const uint8_t* mask, int64_t mask_step, float opacity) const {
  with_pen([=, height = height(), width = width(), is_dense = is_dense_]<class AnyPen>(AnyPen pen) {
    using Sample = typename AnyPen::Sample;
    const auto weight = pen.weight_of(opacity);
    std::array<Sample, mask_block * AnyPen::channels> colors;
    for (size_t i = 0; i < colors.size(); ++i) colors[i] = pen.color(i % AnyPen::channels);
    for (int64_t y = 0; y < height; ++y) {
      const uint8_t* row = mask + y * mask_step;
      for (int64_t x = 0; x < width; x += is_dense ? mask_block : 1) {
        if (is_dense) {
          tint_block<AnyPen>(reinterpret_cast<Sample*>(pen.at(y, x)), colors.data(), row + x,
                             std::min(mask_block, width - x), weight);
        } else if (row[x] != 0) {
          pen.mix(pen.at(y, x), weight);
        }
      }
    }
  });
}

}  // namespace foveal::drawing
