#include "geometry/polygon.hpp"

#include <cstring>

#include "core/errors.hpp"
#include "foveal/ops/elementwise.hpp"
#include "geometry/points.hpp"

namespace foveal::vision {

Tensor plain_points(const PointList& points, std::string_view function) {
  Tensor plain =
      in_context(function, [&] { return geometry::dense_points(points, "points", true); });
  const DataType type = plain.type();
  if (plain.shape()[0] > INT32_MAX) unsupported("{}: points: expected under 2^31", function);
  const auto expect_finite = [&]<class T>(T limit) {
    const std::span values(plain.data<const T>(), plain.elements());
    int beyond = 0;
    for (const T value : values) beyond |= !(std::abs(value) < limit);
    if (beyond != 0) invalid("{}: points: expected finite numbers below 1e18", function);
  };
  if (type != DataType::i32) type == DataType::f32 ? expect_finite(1e18f) : expect_finite(1e18);
  return plain;
}

Tensor pick_points(const PointList& points, std::span<const int64_t> indices) {
  const Tensor plain = geometry::dense_points(points, "points", true);
  Tensor picked(TensorInfo(plain.type(), {std::ssize(indices), 2}));
  const int64_t size = 2 * size_of(plain.type());
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    std::memcpy(picked.raw_data() + i * size, plain.raw_data() + indices[i] * size, size);
  }
  const DataType given = points.values.type();
  return given == plain.type() || given == DataType::keypoint ? picked : cast(picked, {given});
}

}  // namespace foveal::vision
