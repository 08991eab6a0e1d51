#include "shapes/polygon.hpp"

#include "core/elements.hpp"

namespace foveal::vision {

Polygon polygon_of(const Tensor& points, std::string_view function) {
  const Shape& shape = points.shape();
  const bool is_list =
      (shape.size() == 2 || (shape.size() == 3 && shape[1] == 1)) && shape.back() == 2;
  if (!is_list || points.info().is_quantized() ||
      !(is_integer(points.type()) || is_float(points.type()))) {
    invalid("vision.{}: points: expected numbers as [N, 2] or [N, 1, 2], got {}", function,
            points.info());
  }
  if (!points.on_host()) return polygon_of(points.to_host(), function);
  Polygon polygon(shape[0]);
  visit_number(points.type(), [&]<class T>(T) {
    const T* x = points.data<const T>();
    const int64_t step = points.strides()[0];
    const int64_t to_y = points.strides().back();
    for (int64_t i = 0; i < shape[0]; ++i)
      polygon[i] = {to_double(x[i * step]), to_double(x[i * step + to_y])};
  });
  for (size_t i = 0; (is_float(points.type()) || size_of(points.type()) == 8) && i < polygon.size();
       ++i) {
    if (!(std::abs(polygon[i].x) + std::abs(polygon[i].y) < 1e18)) {
      invalid("vision.{}: points: expected finite numbers below 1e18, got ({}, {})", function,
              polygon[i].x, polygon[i].y);
    }
  }
  return polygon;
}

Tensor pick_points(const Tensor& points, std::span<const int64_t> indices) {
  if (!points.on_host()) return pick_points(points.to_host(), indices);
  Tensor picked(TensorInfo(points.type(), {std::ssize(indices), 2}));
  visit_number(points.type(), [&]<class T>(T) {
    const T* x = points.data<const T>();
    T* out = picked.data<T>();
    for (const int64_t index : indices) {
      *out++ = x[index * points.strides()[0]];
      *out++ = x[index * points.strides()[0] + points.strides().back()];
    }
  });
  return picked;
}

}  // namespace foveal::vision
