#include <cmath>
#include "foveal/vision/contours.hpp"
#include "shapes/polygon.hpp"

namespace foveal::vision {

namespace {

// Calls `visit(from, to)` for each side.
template <class Visit>
void for_each_side(const Polygon& polygon, bool closed, const Visit& visit) {
  if (closed && !polygon.empty()) visit(polygon.back(), polygon.front());
  for (size_t i = 1; i < polygon.size(); ++i) visit(polygon[i - 1], polygon[i]);
}

// By the order in x and then in y.
using MomentTable = std::array<std::array<double, 4>, 4>;

// From the triangles that the sides make with `origin`, and with the sign of a positive area.
MomentTable moments_around(const Polygon& polygon, Vertex origin) {
  MomentTable m{};
  for_each_side(polygon, true, [&](Vertex from, Vertex to) {
    const Vertex a = from - origin;
    const Vertex b = to - origin;
    const double twice_area = a.cross(b);
    const Vertex sum{a.x + b.x, a.y + b.y};
    const Vertex squares{a.x * a.x + b.x * b.x, a.y * a.y + b.y * b.y};
    m[0][0] += twice_area;
    m[1][0] += twice_area * sum.x;
    m[0][1] += twice_area * sum.y;
    m[2][0] += twice_area * (squares.x + a.x * b.x);
    m[1][1] += twice_area * (sum.x * sum.y + a.x * a.y + b.x * b.y);
    m[0][2] += twice_area * (squares.y + a.y * b.y);
    m[3][0] += twice_area * sum.x * squares.x;
    m[2][1] += twice_area * (sum.x * sum.x * sum.y + 2 * (a.x * a.x * a.y + b.x * b.x * b.y));
    m[1][2] += twice_area * (sum.y * sum.y * sum.x + 2 * (a.y * a.y * a.x + b.y * b.y * b.x));
    m[0][3] += twice_area * sum.y * squares.y;
  });
  constexpr MomentTable divisors = {{{2, 6, 12, 20}, {6, 24, 60}, {12, 60}, {20}}};
  const double sign = m[0][0] < 0 ? -1 : 1;
  for (int p = 0; p < 4; ++p) {
    for (int q = 0; p + q < 4; ++q) m[p][q] /= sign * divisors[p][q];
  }
  return m;
}

// Those of the same shape once it has moved by `shift`.
MomentTable moved(MomentTable m, Vertex shift) {
  for (int round = 1; round < 4; ++round) {
    for (int p = 3; p >= round; --p) {
      for (int q = 0; p + q < 4; ++q) m[p][q] += shift.x * m[p - 1][q];
    }
  }
  for (int round = 1; round < 4; ++round) {
    for (int q = 3; q >= round; --q) {
      for (int p = 0; p + q < 4; ++p) m[p][q] += shift.y * m[p][q - 1];
    }
  }
  return m;
}

}  // namespace

double contour_area(const Tensor& points, bool oriented) {
  const Polygon polygon = polygon_of(points, "contour_area");
  double twice = 0;
  for_each_side(polygon, false,
                [&](Vertex a, Vertex b) { twice += (a - polygon[0]).cross(b - polygon[0]); });
  return (oriented ? twice : std::abs(twice)) / 2;
}

double contour_length(const Tensor& points, bool closed) {
  double length = 0;
  for_each_side(polygon_of(points, "contour_length"), closed,
                [&](Vertex a, Vertex b) { length += std::sqrt((b - a).squared_length()); });
  return length;
}

ContourMoments contour_moments(const Tensor& points) {
  const Polygon polygon = polygon_of(points, "contour_moments");
  // Around one of its own points, so that a small shape far from the origin keeps its digits.
  const Vertex origin = polygon.empty() ? Vertex{} : polygon[0];
  const MomentTable own = moments_around(polygon, origin);
  const double area = own[0][0];
  if (area == 0) return {};
  const MomentTable m = moved(own, origin);
  const MomentTable mu = moved(own, {-own[1][0] / area, -own[0][1] / area});
  const double second = 1 / (area * area);
  const double third = second / std::sqrt(area);
  return {area,
          m[1][0],
          m[0][1],
          m[2][0],
          m[1][1],
          m[0][2],
          m[3][0],
          m[2][1],
          m[1][2],
          m[0][3],
          mu[2][0],
          mu[1][1],
          mu[0][2],
          mu[3][0],
          mu[2][1],
          mu[1][2],
          mu[0][3],
          mu[2][0] * second,
          mu[1][1] * second,
          mu[0][2] * second,
          mu[3][0] * third,
          mu[2][1] * third,
          mu[1][2] * third,
          mu[0][3] * third};
}

Rectangle bounding_rectangle(const Tensor& points) {
  const Polygon polygon = polygon_of(points, "bounding_rectangle");
  if (polygon.empty()) return {};
  Vertex low = polygon[0];
  Vertex high = low;
  for (const Vertex vertex : polygon) {
    low = {std::min(low.x, vertex.x), std::min(low.y, vertex.y)};
    high = {std::max(high.x, vertex.x), std::max(high.y, vertex.y)};
  }
  const auto whole = [](double value) { return static_cast<int64_t>(std::floor(value)); };
  return {whole(low.x), whole(low.y), whole(high.x) - whole(low.x) + 1,
          whole(high.y) - whole(low.y) + 1};
}

}  // namespace foveal::vision
