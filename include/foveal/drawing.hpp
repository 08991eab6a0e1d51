#pragma once

// Drawing, in place, on an image of u8, u16 or f32 with 1 to 4 channels and any strides. What falls
// outside the image is left out. Link foveal::io for these: the core library has no font.

#include <array>
#include <concepts>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "foveal/tensor.hpp"

namespace foveal::vision {

/// A place within ±2²⁹. Whole numbers are the centres of pixels, and only antialiasing and text use
/// the fractions.
struct PixelPoint {
  PixelPoint(std::convertible_to<double> auto column, std::convertible_to<double> auto row)
      : x(static_cast<double>(column)), y(static_cast<double>(row)) {}

  double x;
  double y;
};

/// A value for each channel, in the image's own order and units, or one value for all. An alpha
/// that is left out is opaque: 255, 65535, or in f32 1.
struct Color {
  template <std::convertible_to<double>... Values>
  requires(sizeof...(Values) >= 1 && sizeof...(Values) <= 4) Color(Values... given)
      : values{static_cast<double>(given)...}, count(sizeof...(given)) {}

  std::array<double, 4> values;
  int count;
};

/// The thickness that fills a shape.
inline constexpr int filled = -1;

struct Stroke {
  /// Up to 32767. As in OpenCV, a stroke lies evenly about its line, so that 2 covers three pixels,
  /// and 3 and 4 cover five. Its ends and corners are round.
  int thickness = 1;
  bool antialias = false;
};

FOVEAL_API void draw_line(const Tensor& image, PixelPoint start, PixelPoint end, const Color& color,
                          Stroke stroke = {});
/// The tip is at `end`, and its length is a share of the arrow's.
FOVEAL_API void draw_arrow(const Tensor& image, PixelPoint start, PixelPoint end,
                           const Color& color, Stroke stroke = {}, double tip_length = 0.1);
/// Both corners belong to it.
FOVEAL_API void draw_rectangle(const Tensor& image, PixelPoint corner, PixelPoint opposite,
                               const Color& color, Stroke stroke = {});
FOVEAL_API void draw_circle(const Tensor& image, PixelPoint center, double radius,
                            const Color& color, Stroke stroke = {});

/// Joins points, which are [N, 2] or [N, 1, 2] of any type, as (x, y).
FOVEAL_API void draw_polyline(const Tensor& image, const Tensor& points, const Color& color,
                              Stroke stroke = {});
/// The same, and joins the last to the first.
FOVEAL_API void draw_polygon(const Tensor& image, const Tensor& points, const Color& color,
                             Stroke stroke = {});
/// Several polygons. They are filled by the even-odd rule, so one within another is a hole.
FOVEAL_API void draw_contours(const Tensor& image, const std::vector<Tensor>& contours,
                              const Color& color, Stroke stroke = {});

/// Blends the colour in where the mask, a u8 or bool [height, width], is not 0.
FOVEAL_API void draw_mask(const Tensor& image, const Tensor& mask, const Color& color,
                          double opacity = 0.5);

/// A typeface. Copies share it, and so may threads.
class FOVEAL_API Font {
 public:
  /// DejaVu Sans, which is built in.
  Font() = default;
  /// From a TrueType or OpenType file.
  explicit Font(const std::filesystem::path& path);

  /// For the library's own use. Null for the built-in font.
  const std::shared_ptr<const std::string>& content() const { return content_; }

 private:
  std::shared_ptr<const std::string> content_;
};

struct TextStyle {
  /// The em in pixels, from 1 to 2048.
  double size = 16;
  Font font = {};
};

/// In pixels from the origin. The heights are the font's, so they do not depend on the letters.
struct TextExtent {
  int64_t width;
  /// Above the first baseline.
  int64_t ascent;
  /// Below it, with any further lines.
  int64_t descent;
};

/// Draws UTF-8, antialiased and kerned, from left to right. `origin` is the left end of the first
/// line's baseline, and "\n" begins another line. A character that the font lacks shows as a box.
FOVEAL_API void draw_text(const Tensor& image, std::string_view text, PixelPoint origin,
                          const Color& color, const TextStyle& style = {});
FOVEAL_API TextExtent measure_text(std::string_view text, const TextStyle& style = {});

}  // namespace foveal::vision
