#pragma once

// Puts one colour on an image's pixels. It alone knows their type, channels and strides.

#include "foveal/drawing.hpp"

namespace foveal::drawing {

// Products of two differences of coordinates then fit in 64 bits.
inline constexpr double max_coordinate = 1 << 29;

void expect_in_reach(std::string_view name, vision::PixelPoint point);

// The weight of the colour where it covers a pixel whole.
inline constexpr int full_cover = 256;

// The colour, and how to step through the image. Steps count bytes.
struct Ink {
  std::array<float, 4> values;
  int64_t pixel_step;
  int64_t channel_step;
  // Whether a row's samples follow each other without gaps.
  bool is_dense;
};

// For one type and number of channels.
struct PixelLoops;

// Places must lie in the image. Single pixels are gathered and painted later, which gives the same
// result in any order, since all have one colour.
class Brush {
 public:
  Brush(const Tensor& image, const vision::Color& color);
  Brush(const Brush&) = delete;
  Brush& operator=(const Brush&) = delete;
  ~Brush() { flush(); }

  int64_t height() const { return height_; }
  int64_t width() const { return width_; }

  void plot(int64_t y, int64_t x) {
    plotted_[plots_++] = at(y, x);
    if (plots_ == batch) flush();
  }
  void blend(int64_t y, int64_t x, int cover) {
    covers_[blends_] = static_cast<uint16_t>(cover);
    blended_[blends_++] = at(y, x);
    if (blends_ == batch) flush();
  }

  // From `begin` up to, but without, `end`.
  void fill(int64_t y, int64_t begin, int64_t end);
  // Likewise, with a coverage of 0 to 255 for each pixel.
  void blend_row(int64_t y, int64_t begin, int64_t end, const uint8_t* coverage) const;
  // The pixels of a row whose byte in `mask` is not 0.
  void tint_row(int64_t y, const uint8_t* mask, float opacity) const;

 private:
  static constexpr int batch = 128;
  // Whole pixels of every size, and enough for memcpy to reach its speed.
  static constexpr int64_t pattern_capacity = 48 * 64;

  std::byte* at(int64_t y, int64_t x) const {
    return origin_ + y * row_step_ + x * ink_.pixel_step;
  }
  void flush();

  int64_t height_;
  int64_t width_;
  std::byte* origin_;
  int64_t row_step_;
  Ink ink_;
  const PixelLoops* loops_;

  int plots_ = 0;
  int blends_ = 0;
  int64_t pattern_bytes_ = 0;
  std::array<std::byte*, batch> plotted_;
  std::array<std::byte*, batch> blended_;
  std::array<uint16_t, batch> covers_;
  // The colour over and over, as far as it has been needed.
  alignas(64) std::array<std::byte, pattern_capacity> pattern_;
};

}  // namespace foveal::drawing
