// Checks the arguments of lines, shapes and masks, and states each as paths for the rasteriser.

#include <cmath>
#include <numbers>

#include "core/errors.hpp"
#include "drawing/raster.hpp"
#include "foveal/ops/elementwise.hpp"

namespace foveal::vision {

namespace {

using drawing::Brush;
using drawing::Path;

void expect_stroke(Stroke stroke, bool can_fill) {
  constexpr int max_thickness = 32767;
  expect((stroke.thickness >= 1 && stroke.thickness <= max_thickness) ||
             (can_fill && stroke.thickness == filled),
         "thickness", can_fill ? "1 to 32767, or -1 to fill" : "1 to 32767", stroke.thickness);
}

double snapped(double value, Stroke stroke) { return stroke.antialias ? value : std::rint(value); }

PixelPoint placed(std::string_view name, PixelPoint point, Stroke stroke) {
  drawing::expect_in_reach(name, point);
  return {snapped(point.x, stroke), snapped(point.y, stroke)};
}

template <class T>
Path path_from(std::string_view name, const Tensor& points, Stroke stroke) {
  const T* values = points.data<const T>();
  const int64_t count = points.shape()[0];
  const int64_t step = points.strides()[0];
  const int64_t to_y = points.strides().back();
  Path path;
  path.reserve(count);
  for (int64_t i = 0; i < count; ++i) {
    const PixelPoint& point = path.emplace_back(values[i * step], values[i * step + to_y]);
    // Contours have many points, and most need no more.
    if (std::is_integral_v<T> && drawing::is_in_reach(point)) continue;
    path.back() = placed(name, point, stroke);
  }
  return path;
}

Path path_of(std::string_view name, const Tensor& points, Stroke stroke) {
  const Shape& shape = points.shape();
  if (!shape.empty() && shape[0] == 0) return {};
  expect((shape.size() == 2 || (shape.size() == 3 && shape[1] == 1)) && shape.back() == 2, name,
         "[N, 2] or [N, 1, 2]", points.info());
  if (points.on_host() && points.type() == DataType::i32) {
    return path_from<int32_t>(name, points, stroke);
  }
  if (points.on_host() && points.type() == DataType::f32) {
    return path_from<float>(name, points, stroke);
  }
  if (points.on_host() && points.type() == DataType::f64) {
    return path_from<double>(name, points, stroke);
  }
  return path_from<double>(name, cast(points.to_host(), {DataType::f64}), stroke);
}

void draw_closed(Brush& brush, std::span<const Path> paths, Stroke stroke) {
  if (stroke.thickness == filled) return drawing::fill_paths(brush, paths, stroke.antialias);
  for (const Path& path : paths) drawing::stroke_path(brush, path, true, stroke);
}

}  // namespace

void draw_line(const Tensor& image, PixelPoint start, PixelPoint end, const Color& color,
               Stroke stroke) {
  expect_stroke(stroke, false);
  Brush brush(image, color);
  drawing::stroke_path(
      brush, std::array{placed("start", start, stroke), placed("end", end, stroke)}, false, stroke);
}

void draw_arrow(const Tensor& image, PixelPoint start, PixelPoint end, const Color& color,
                Stroke stroke, double tip_length) {
  expect_stroke(stroke, false);
  expect(tip_length >= 0 && tip_length <= 1, "tip_length", "0 to 1", tip_length);
  Brush brush(image, color);
  const PixelPoint tail = placed("start", start, stroke);
  const PixelPoint tip = placed("end", end, stroke);
  // The barbs are the shaft, shortened and turned by 45° each way.
  const double x = (tail.x - tip.x) * tip_length / std::numbers::sqrt2;
  const double y = (tail.y - tip.y) * tip_length / std::numbers::sqrt2;
  const auto barb = [&](double right, double down) {
    return PixelPoint{snapped(tip.x + right, stroke), snapped(tip.y + down, stroke)};
  };
  drawing::stroke_path(brush, std::array{tail, tip}, false, stroke);
  drawing::stroke_path(brush, std::array{barb(x - y, y + x), tip, barb(x + y, y - x)}, false,
                       stroke);
}

void draw_rectangle(const Tensor& image, PixelPoint corner, PixelPoint opposite, const Color& color,
                    Stroke stroke) {
  expect_stroke(stroke, true);
  Brush brush(image, color);
  const PixelPoint a = placed("corner", corner, stroke);
  const PixelPoint b = placed("opposite", opposite, stroke);
  if (stroke.thickness == filled) {
    drawing::fill_box(brush, a, b);
    if (!stroke.antialias) return;
    stroke.thickness = 1;
  }
  drawing::stroke_path(brush, std::array{a, PixelPoint{b.x, a.y}, b, PixelPoint{a.x, b.y}}, true,
                       stroke);
}

void draw_circle(const Tensor& image, PixelPoint center, double radius, const Color& color,
                 Stroke stroke) {
  expect_stroke(stroke, true);
  expect(radius >= 0 && radius <= drawing::max_coordinate, "radius", "0 to 2^29", radius);
  Brush brush(image, color);
  drawing::stroke_circle(brush, placed("center", center, stroke), snapped(radius, stroke), stroke);
}

void draw_polyline(const Tensor& image, const Tensor& points, const Color& color, Stroke stroke) {
  expect_stroke(stroke, false);
  Brush brush(image, color);
  drawing::stroke_path(brush, path_of("points", points, stroke), false, stroke);
}

void draw_polygon(const Tensor& image, const Tensor& points, const Color& color, Stroke stroke) {
  expect_stroke(stroke, true);
  Brush brush(image, color);
  draw_closed(brush, std::array{path_of("points", points, stroke)}, stroke);
}

void draw_contours(const Tensor& image, const std::vector<Tensor>& contours, const Color& color,
                   Stroke stroke) {
  expect_stroke(stroke, true);
  Brush brush(image, color);
  std::vector<Path> paths;
  paths.reserve(contours.size());
  for (const Tensor& contour : contours) paths.push_back(path_of("contours", contour, stroke));
  draw_closed(brush, paths, stroke);
}

void draw_mask(const Tensor& image, const Tensor& mask, const Color& color, double opacity) {
  expect(opacity >= 0 && opacity <= 1, "opacity", "0 to 1", opacity);
  const Brush brush(image, color);
  if ((mask.type() != DataType::u8 && mask.type() != DataType::boolean) ||
      mask.shape() != Shape{brush.height(), brush.width()}) {
    invalid("mask: expected u8 or bool [{}, {}], got {}", brush.height(), brush.width(),
            mask.info());
  }
  const Tensor rows = mask.on_host() && mask.strides()[1] == 1 ? mask : mask.clone();
  brush.tint(reinterpret_cast<const uint8_t*>(rows.raw_data()), rows.strides()[0],
             static_cast<float>(opacity));
}

}  // namespace foveal::vision
