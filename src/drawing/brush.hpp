#pragma once

// One colour on one image: checks both, and paints rows.

#include <cmath>

#include "drawing/pen.hpp"
#include "foveal/drawing.hpp"

namespace foveal::drawing {

// Products of two differences of coordinates then fit in 64 bits.
inline constexpr double max_coordinate = 1 << 29;

inline bool is_in_reach(vision::PixelPoint point) {
  return std::abs(point.x) <= max_coordinate && std::abs(point.y) <= max_coordinate;
}
void expect_in_reach(std::string_view name, vision::PixelPoint point);

// Places must lie in the image.
class Brush {
 public:
  Brush(const Tensor& image, const vision::Color& color);

  int64_t height() const { return raster_.height; }
  int64_t width() const { return raster_.width; }

  // Calls `work` with the image's own kind of Pen.
  template <class Work>
  void with_pen(const Work& work) const {
    if (type_ == DataType::u8) return with_pen_of<uint8_t>(work);
    type_ == DataType::u16 ? with_pen_of<uint16_t>(work) : with_pen_of<float>(work);
  }

  // From `begin` up to, but without, `end`.
  void fill(int64_t y, int64_t begin, int64_t end);
  // A rectangle, with a coverage of 0 to 255 for each pixel.
  void stamp(int64_t top, int64_t left, Size2D size, const uint8_t* coverage,
             int64_t coverage_step) const;
  // The pixels whose byte in `mask` is not 0.
  void tint(const uint8_t* mask, int64_t mask_step, float opacity) const;

 private:
  // Whole pixels of every size.
  static constexpr int64_t pattern_unit = 48;

  template <class Sample, class Work>
  void with_pen_of(const Work& work) const {
    switch (channels_) {
      case 1: return work(Pen<Sample, 1>(raster_, color_));
      case 2: return work(Pen<Sample, 2>(raster_, color_));
      case 3: return work(Pen<Sample, 3>(raster_, color_));
      default: return work(Pen<Sample, 4>(raster_, color_));
    }
  }
  void set_pixels(std::byte* first, int64_t count) const;

  DataType type_;
  int64_t channels_;
  Raster raster_;
  // Whether a row's samples follow each other without gaps.
  bool is_dense_;
  std::array<float, 4> color_;
  // The colour over and over, as far as it has been needed. From 2 KiB on, memcpy may use string
  // instructions, which are slow on AMD.
  int64_t pattern_bytes_ = 0;
  alignas(64) std::array<std::byte, 32 * pattern_unit> pattern_;
};

}  // namespace foveal::drawing
