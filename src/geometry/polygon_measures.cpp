#include <cmath>
#include "foveal/vision/contours.hpp"
#include "geometry/polygon.hpp"

namespace foveal::vision {

namespace {

// The sum of `term(from, to)` over the sides, in several parts that need not wait for each other.
template <class T, class Term>
double sum_over_sides(Polygon<T> polygon, bool closed, const Term& term) {
  constexpr int64_t ways = 4;
  std::array<double, ways> sums{};
  if (closed && polygon.size > 0) sums[0] = term(polygon[polygon.size - 1], polygon[0]);
  int64_t i = 0;
  for (; i + ways < polygon.size; i += ways) {
    for (int64_t k = 0; k < ways; ++k) sums[k] += term(polygon[i + k], polygon[i + k + 1]);
  }
  for (; i + 1 < polygon.size; ++i) sums[0] += term(polygon[i], polygon[i + 1]);
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// By the order in x and then in y.
using MomentTable = std::array<std::array<double, 4>, 4>;

// Around its first point, so that a small shape far from the origin keeps its digits. They come
// from the triangles that the sides make with that point, with the sign of a positive area.
template <class T>
MomentTable own_moments(Polygon<T> polygon) {
  MomentTable m{};
  for (int64_t i = 2; i < polygon.size; ++i) {
    const Vertex a = polygon[i - 1] - polygon[0];
    const Vertex b = polygon[i] - polygon[0];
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
  }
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

double contour_area(const PointList& points, bool oriented) {
  const double twice = with_polygon(points, "contour_area", [](auto polygon) {
    // Trapezoids down to the first point's height, which keep more digits than triangles would.
    const double base = polygon.size > 0 ? 2 * polygon[0].y : 0;
    return sum_over_sides(polygon, true,
                          [&](Vertex a, Vertex b) { return (a.x - b.x) * (a.y + b.y - base); });
  });
  return (oriented ? twice : std::abs(twice)) / 2;
}

double contour_length(const PointList& points, bool closed) {
  return with_polygon(points, "contour_length", [&](auto polygon) {
    return sum_over_sides(polygon, closed,
                          [](Vertex a, Vertex b) { return std::sqrt((b - a).squared_length()); });
  });
}

ContourMoments contour_moments(const PointList& points) {
  const auto [own, origin] = with_polygon(points, "contour_moments", [](auto polygon) {
    return std::pair(own_moments(polygon), polygon.size > 0 ? polygon[0] : Vertex{});
  });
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

Rectangle bounding_rectangle(const PointList& points) {
  return with_polygon(points, "bounding_rectangle", [](auto polygon) -> Rectangle {
    if (polygon.size == 0) return {};
    const auto [low, high] = polygon.bounds();
    const auto whole = [](double value) { return static_cast<int64_t>(std::floor(value)); };
    return {whole(low.x), whole(low.y), whole(high.x) - whole(low.x) + 1,
            whole(high.y) - whole(low.y) + 1};
  });
}

}  // namespace foveal::vision
