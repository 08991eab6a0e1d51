#include "drawing/brush.hpp"

#include <cmath>
#include <cstring>

#include "core/errors.hpp"

namespace foveal::drawing {

// They take the ink by value, since a write to a byte could otherwise change it.
struct PixelLoops {
  void (*plot)(Ink ink, std::byte* const* pixels, int count);
  void (*blend)(Ink ink, std::byte* const* pixels, const uint16_t* covers, int count);
  void (*fill)(const Ink& ink, std::byte* first, int64_t count);
  void (*blend_row)(Ink ink, std::byte* first, const uint8_t* coverage, int64_t count);
  void (*tint_row)(Ink ink, std::byte* first, const uint8_t* mask, int64_t count, float opacity);
};

namespace {

// Bytes are mixed in 16 bits, and the others in floats.
template <class Sample>
struct Mixer {
  using Weight = float;

  static Weight from_cover(int cover) { return static_cast<float>(cover) / full_cover; }
  static Weight from_opacity(float opacity) { return opacity; }
  static Sample mix(Sample old, Sample color, Weight weight) {
    const float mixed = old * (1 - weight) + color * weight;
    if constexpr (std::is_integral_v<Sample>) {
      return static_cast<Sample>(mixed +
                                 0.5f);  // NOLINT(bugprone-incorrect-roundings): not negative
    } else {
      // An infinity or a NaN must not reach through a weight of 0.
      return weight == 0 ? old : weight == 1 ? color : mixed;
    }
  }
};

template <>
struct Mixer<uint8_t> {
  using Weight = uint16_t;

  static Weight from_cover(int cover) { return cover; }
  static Weight from_opacity(float opacity) { return std::lrint(opacity * full_cover); }
  static uint8_t mix(uint8_t old, uint8_t color, Weight weight) {
    return static_cast<uint16_t>(old * (full_cover - weight) + color * weight + full_cover / 2) /
           full_cover;
  }
};

template <class Sample, int Channels>
class Pixels {
 public:
  static void plot(Ink ink, std::byte* const* pixels, int count) {
    const Pixels painter(ink);
    for (int i = 0; i < count; ++i) painter.set(pixels[i]);
  }

  static void blend(Ink ink, std::byte* const* pixels, const uint16_t* covers, int count) {
    const Pixels painter(ink);
    for (int i = 0; i < count; ++i) painter.mix(pixels[i], Mix::from_cover(covers[i]));
  }

  static void fill(const Ink& ink, std::byte* first, int64_t count) {
    const Pixels painter(ink);
    const int64_t step = ink.pixel_step;
    for (int64_t x = 0; x < count; ++x) painter.set(first + x * step);
  }

  static void blend_row(Ink ink, std::byte* first, const uint8_t* coverage, int64_t count) {
    const Pixels painter(ink);
    for (int64_t x = 0; x < count; ++x) {
      const int level = coverage[x];
      if (level != 0) painter.mix(first + x * ink.pixel_step, Mix::from_cover(level + level / 128));
    }
  }

  // Most of a mask is in blocks that are all clear or all set.
  static void tint_row(Ink ink, std::byte* first, const uint8_t* mask, int64_t count,
                       float opacity) {
    constexpr int block = 16;
    const Pixels painter(ink);
    const Weight weight = Mix::from_opacity(opacity);
    std::array<Sample, size_t{block} * Channels> colors;
    for (int i = 0; i < block * Channels; ++i) colors[i] = painter.color_[i % Channels];
    for (int64_t start = 0; start < count; start += block) {
      if (start + block <= count) {
        std::array<uint64_t, 2> words;
        std::memcpy(words.data(), mask + start, block);
        if ((words[0] | words[1]) == 0) continue;
        if (ink.is_dense && !has_zero_byte(words[0]) && !has_zero_byte(words[1])) {
          Sample* samples = reinterpret_cast<Sample*>(first) + start * Channels;
          // Unrolled, it would not be vectorised.
#pragma GCC unroll 1
          for (int i = 0; i < block * Channels; ++i)
            samples[i] = Mix::mix(samples[i], colors[i], weight);
          continue;
        }
      }
      for (int64_t x = start; x < std::min(start + block, count); ++x) {
        painter.mix(first + x * ink.pixel_step, weight * (mask[x] != 0));
      }
    }
  }

 private:
  using Mix = Mixer<Sample>;
  using Weight = typename Mix::Weight;

  explicit Pixels(const Ink& ink) : channel_step_(ink.channel_step) {
    for (int c = 0; c < Channels; ++c) color_[c] = static_cast<Sample>(ink.values[c]);
  }

  static bool has_zero_byte(uint64_t word) {
    constexpr uint64_t ones = 0x0101010101010101;
    return ((word - ones) & ~word & ones << 7) != 0;
  }

  Sample& sample(std::byte* pixel, int channel) const {
    return *reinterpret_cast<Sample*>(pixel + channel * channel_step_);
  }
  void set(std::byte* pixel) const {
    for (int c = 0; c < Channels; ++c) sample(pixel, c) = color_[c];
  }
  void mix(std::byte* pixel, Weight weight) const {
    for (int c = 0; c < Channels; ++c)
      sample(pixel, c) = Mix::mix(sample(pixel, c), color_[c], weight);
  }

  std::array<Sample, Channels> color_;
  int64_t channel_step_;
};

template <class Of>
constexpr PixelLoops loops_of = {Of::plot, Of::blend, Of::fill, Of::blend_row, Of::tint_row};

template <class Sample>
constexpr std::array loops_by_channels = {loops_of<Pixels<Sample, 1>>, loops_of<Pixels<Sample, 2>>,
                                          loops_of<Pixels<Sample, 3>>, loops_of<Pixels<Sample, 4>>};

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
  if (std::abs(point.x) <= max_coordinate && std::abs(point.y) <= max_coordinate) return;
  invalid("{}: expected coordinates from -2^29 to 2^29, got ({}, {})", name, point.x, point.y);
}

Brush::Brush(const Tensor& image, const vision::Color& color) {
  const DataType type = image.type();
  const int64_t channels = image.rank() == 3 ? image.shape()[2] : 1;
  expect((type == DataType::u8 || type == DataType::u16 || type == DataType::f32) &&
             (image.rank() == 2 || image.rank() == 3) && channels >= 1 && channels <= 4,
         "image", "u8, u16 or f32 [height, width] or [height, width, 1 to 4]", image.info());
  if (!image.is_writable()) invalid("image: it is read-only, so draw on a copy");
  const int64_t sample_bytes = size_of(type);
  height_ = image.shape()[0];
  width_ = image.shape()[1];
  origin_ = image.raw_data();
  row_step_ = image.strides()[0] * sample_bytes;
  ink_.values = channel_values(color, type, channels);
  ink_.pixel_step = image.strides()[1] * sample_bytes;
  ink_.channel_step = channels == 1 ? sample_bytes : image.strides()[2] * sample_bytes;
  ink_.is_dense = ink_.channel_step == sample_bytes && ink_.pixel_step == channels * sample_bytes;
  loops_ = &(type == DataType::u8    ? loops_by_channels<uint8_t>
             : type == DataType::u16 ? loops_by_channels<uint16_t>
                                     : loops_by_channels<float>)[channels - 1];
}

void Brush::fill(int64_t y, int64_t begin, int64_t end) {
  if (begin >= end) return;
  std::byte* out = at(y, begin);
  if (!ink_.is_dense) return loops_->fill(ink_, out, end - begin);
  int64_t bytes = (end - begin) * ink_.pixel_step;
  if (ink_.pixel_step == 1) {
    std::memset(out, static_cast<int>(ink_.values[0]), bytes);
    return;
  }
  if (pattern_bytes_ == 0) {
    constexpr int64_t first_bytes = pattern_capacity / 64;
    loops_->fill(ink_, pattern_.data(), first_bytes / ink_.pixel_step);
    pattern_bytes_ = first_bytes;
  }
  for (; pattern_bytes_ < std::min(bytes, pattern_capacity); pattern_bytes_ *= 2) {
    std::memcpy(pattern_.data() + pattern_bytes_, pattern_.data(), pattern_bytes_);
  }
  for (; bytes > 0; bytes -= pattern_bytes_, out += pattern_bytes_) {
    std::memcpy(out, pattern_.data(), std::min(bytes, pattern_bytes_));
  }
}

void Brush::blend_row(int64_t y, int64_t begin, int64_t end, const uint8_t* coverage) const {
  loops_->blend_row(ink_, at(y, begin), coverage, end - begin);
}

void Brush::tint_row(int64_t y, const uint8_t* mask, float opacity) const {
  loops_->tint_row(ink_, at(y, 0), mask, width_, opacity);
}

void Brush::flush() {
  if (plots_ > 0) loops_->plot(ink_, plotted_.data(), plots_);
  if (blends_ > 0) loops_->blend(ink_, blended_.data(), covers_.data(), blends_);
  plots_ = blends_ = 0;
}

}  // namespace foveal::drawing
