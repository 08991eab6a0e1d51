#pragma once

// Reading a PointList.

#include "core/errors.hpp"
#include "foveal/vision/point_list.hpp"

namespace foveal::geometry {

// A dense [N, 2] on the host: f32 for f32 and key points, i32 if it is so and `keeps_i32`, and
// otherwise f64.
Tensor dense_points(const vision::PointList& points, std::string_view argument,
                    bool keeps_i32 = false);

// Calls `visit` with the first coordinate of such a tensor, as a pointer of its own type.
template <class Visit>
void with_coordinates(const Tensor& dense, const Visit& visit) {
  if (dense.type() == DataType::f32) {
    visit(dense.data<const float>());
  } else {
    visit(dense.data<const double>());
  }
}

// Each must lie in a pixel of the image.
std::vector<std::array<double, 2>> points_inside(const vision::PointList& points, Size2D image,
                                                 std::string_view argument);

// A source point, and its target.
struct Pair {
  double x;
  double y;
  double u;
  double v;
};

// The lists must be finite, and of one length.
std::vector<Pair> pairs_of(const vision::PointList& source, const vision::PointList& target);

}  // namespace foveal::geometry
