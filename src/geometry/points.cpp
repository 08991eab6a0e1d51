#include "geometry/points.hpp"

#include "foveal/vision/flow.hpp"
#include "ops/vision/image.hpp"
#include "ops/vision/matrix.hpp"

namespace foveal::geometry {

Tensor dense_points(const vision::PointList& points, std::string_view argument, bool keeps_i32) {
  const Tensor& given = points.values;
  const Shape& shape = given.shape();
  if (given.type() == DataType::keypoint && given.rank() == 1) {
    return vision::positions(given.to_host());
  }
  // As NumPy makes of an empty list.
  if (given.present() && shape == Shape{0}) return Tensor({DataType::f64, {0, 2}});
  const bool is_list =
      (given.rank() == 2 || (given.rank() == 3 && shape[1] == 1)) && shape[given.rank() - 1] == 2;
  expect(is_list && (is_float(given.type()) || is_integer(given.type())), argument,
         "numbers as [N, 2] or [N, 1, 2], or key points", given.info());
  const bool is_ready = given.type() == DataType::f32 || given.type() == DataType::f64 ||
                        (keeps_i32 && given.type() == DataType::i32);
  const Tensor dense =
      is_ready ? given.to_host().contiguous() : cast(given.to_host(), {DataType::f64});
  return given.rank() == 2 ? dense : dense.reshaped({shape[0], 2});
}

std::vector<std::array<double, 2>> points_inside(const vision::PointList& points, Size2D image,
                                                 std::string_view argument) {
  const Tensor dense = dense_points(points, argument);
  std::vector<std::array<double, 2>> places(dense.shape()[0]);
  with_coordinates(dense, [&](const auto* xy) {
    for (size_t i = 0; i < places.size(); ++i) places[i] = {xy[2 * i], xy[2 * i + 1]};
  });
  const auto holds = [](int64_t side, double place) {
    return place >= -0.5 && place < static_cast<double>(side);
  };
  for (const auto& [x, y] : places) {
    if (holds(image.width, x) && holds(image.height, y)) continue;
    invalid("{}: expected places inside the image of size {}, got x = {} and y = {}", argument,
            image, x, y);
  }
  return places;
}

std::vector<Pair> pairs_of(const vision::PointList& source, const vision::PointList& target) {
  const Tensor from = dense_points(source, "source_points");
  const Tensor to = dense_points(target, "target_points");
  if (from.shape()[0] != to.shape()[0]) {
    invalid("target_points: expected one for each of the {} source points, got {}", from.shape()[0],
            to.shape()[0]);
  }
  std::vector<Pair> pairs(from.shape()[0]);
  const auto read = [&](const Tensor& list, double Pair::*x, double Pair::*y,
                        std::string_view argument) {
    with_coordinates(list, [&](const auto* xy) {
      for (Pair& pair : pairs) {
        pair.*x = *xy++;
        pair.*y = *xy++;
        ops::expect_finite_numbers(std::array{pair.*x, pair.*y}, argument);
      }
    });
  };
  read(from, &Pair::x, &Pair::y, "source_points");
  read(to, &Pair::u, &Pair::v, "target_points");
  return pairs;
}

}  // namespace foveal::geometry
