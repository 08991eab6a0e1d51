#include "shapes/polygon.hpp"

#include "core/elements.hpp"
#include "foveal/ops/elementwise.hpp"

namespace foveal::vision {

Tensor plain_points(const Tensor& points, std::string_view function) {
  const Shape& shape = points.shape();
  const bool is_list = (shape.size() == 2 || (shape.size() == 3 && shape[1] == 1)) &&
                       shape.back() == 2 && shape[0] <= INT32_MAX;
  if (!is_list || points.info().is_quantized() ||
      !(is_integer(points.type()) || is_float(points.type()))) {
    invalid("vision.{}: points: expected numbers as [N, 2] or [N, 1, 2], got {}", function,
            points.info());
  }
  const DataType type = points.type();
  Tensor plain = type == DataType::i32 || type == DataType::f32 || type == DataType::f64
                     ? points.to_host().contiguous()
                     : cast(points.to_host(), {DataType::f64});
  const auto expect_finite = [&]<class T>(T limit) {
    const std::span values(plain.data<const T>(), plain.elements());
    int beyond = 0;
    for (const T value : values) beyond |= !(std::abs(value) < limit);
    if (beyond != 0) invalid("vision.{}: points: expected finite numbers below 1e18", function);
  };
  if (type != DataType::i32) type == DataType::f32 ? expect_finite(1e18f) : expect_finite(1e18);
  return plain;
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
