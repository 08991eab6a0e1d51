#include <algorithm>
#include <cmath>
#include <numbers>
#include "foveal/vision/contours.hpp"
#include "geometry/polygon.hpp"

namespace foveal::vision {

namespace {

constexpr double degree = std::numbers::pi / 180;

struct NumberedVertex : Vertex {
  int64_t index;
};

bool is_before(Vertex a, Vertex b) { return a.x < b.x || (a.x == b.x && a.y < b.y); }

// Appends the hull's corners between `from` and `to`, given the points that lie outside that line:
// Quickhull. Its own stack bounds the depth of calls.
void add_corners(NumberedVertex from, NumberedVertex to, std::span<NumberedVertex> candidates,
                 std::vector<NumberedVertex>& hull) {
  struct Side {
    NumberedVertex from;
    NumberedVertex to;
    std::span<NumberedVertex> outside;
  };
  // Moves them to the front, without a branch.
  const auto outside_of = [](Vertex a, Vertex b, std::span<NumberedVertex> points) {
    size_t count = 0;
    for (NumberedVertex& point : points) {
      const bool is_outside = (point - a).cross(b - a) > 0;
      std::swap(point, points[count]);
      count += is_outside ? 1 : 0;
    }
    return points.first(count);
  };
  std::vector<Side> pending;
  pending.reserve(16);
  pending.push_back({from, to, outside_of(from, to, candidates)});
  while (!pending.empty()) {
    const Side side = pending.back();
    pending.pop_back();
    if (side.outside.empty()) {
      hull.push_back(side.from);
      continue;
    }
    // Of points that are equally far out, only the ends are corners.
    const Vertex along = side.to - side.from;
    NumberedVertex apex = side.outside[0];
    for (const NumberedVertex& point : side.outside) {
      const double further = (point - apex).cross(along);
      if (further > 0 || (further == 0 && (point - apex).dot(along) < 0)) apex = point;
    }
    const std::span first = outside_of(side.from, apex, side.outside);
    pending.push_back(
        {apex, side.to, outside_of(apex, side.to, side.outside.subspan(first.size()))});
    pending.push_back({side.from, apex, first});
  }
}

// Only a column's highest and lowest pixels can be corners, which leaves few of a long contour.
template <class T>
std::vector<NumberedVertex> hull_candidates(Polygon<T> polygon) {
  std::vector<NumberedVertex> points;
  if (polygon.size == 0) return points;
  const auto [low, high] = polygon.bounds();
  if (!std::is_integral_v<T> || high.x - low.x >= static_cast<double>(polygon.size)) {
    points.resize(polygon.size);
    for (int64_t i = 0; i < polygon.size; ++i) points[i] = {polygon[i], i};
    return points;
  }
  // Each end is a y, and below that the point's index.
  using Ends = std::array<int64_t, 2>;
  std::vector<Ends> columns(static_cast<size_t>(high.x - low.x) + 1, {INT64_MAX, INT64_MIN});
  const auto first = static_cast<int64_t>(low.x);
  for (int64_t i = 0; i < polygon.size; ++i) {
    Ends& ends = columns[static_cast<int64_t>(polygon.values[2 * i]) - first];
    const int64_t key = static_cast<int64_t>(polygon.values[2 * i + 1]) * (int64_t{1} << 32) + i;
    ends = {std::min(ends[0], key), std::max(ends[1], key)};
  }
  points.reserve(2 * columns.size());
  for (const Ends& ends : columns) {
    if (ends[0] > ends[1]) continue;
    for (const int64_t key : ends) points.push_back({polygon[key & UINT32_MAX], key & UINT32_MAX});
  }
  return points;
}

// Clockwise on the screen, from the last point in x and then in y.
std::vector<NumberedVertex> hull_of(const PointList& given, std::string_view function) {
  std::vector<NumberedVertex> points =
      with_polygon(given, function, [](auto polygon) { return hull_candidates(polygon); });
  if (points.empty()) return {};
  const NumberedVertex left = *std::min_element(points.begin(), points.end(), is_before);
  const NumberedVertex right = *std::max_element(points.begin(), points.end(), is_before);
  if (!is_before(left, right)) return {left};
  std::vector<NumberedVertex> hull;
  hull.reserve(32);
  add_corners(right, left, points, hull);
  add_corners(left, right, points, hull);
  return hull;
}

// Turns the direction by right angles, until it points upwards or between that and the right.
RotatedRectangle upright(Vertex center, Vertex direction, std::array<double, 2> size) {
  while (direction.y >= 0 || direction.x < 0) {
    direction = {direction.y, -direction.x};
    std::swap(size[0], size[1]);
  }
  return {{center.x, center.y}, size, std::atan2(direction.y, direction.x) / degree};
}

}  // namespace

Tensor convex_hull(const PointList& points) {
  std::vector<int64_t> indices;
  const std::vector<NumberedVertex> hull = hull_of(points, "convex_hull");
  indices.reserve(hull.size());
  for (const NumberedVertex& corner : hull) indices.push_back(corner.index);
  // As in OpenCV, the hull of a contour starts where it keeps that contour's order.
  size_t rises = 0;
  for (size_t i = 0; i < indices.size(); ++i) {
    rises += indices[i] < indices[i + 1 == indices.size() ? 0 : i + 1] ? 1 : 0;
  }
  if (indices.size() >= 3 && (rises == 1 || rises == indices.size() - 1)) {
    std::rotate(indices.begin(),
                rises == 1 ? std::max_element(indices.begin(), indices.end())
                           : std::min_element(indices.begin(), indices.end()),
                indices.end());
  }
  return pick_points(points, indices);
}

// One of its sides lies on one of the hull's. Three calipers follow the others round.
RotatedRectangle minimum_area_rectangle(const PointList& points) {
  const std::vector<NumberedVertex> hull = hull_of(points, "minimum_area_rectangle");
  if (hull.size() < 2) return upright(hull.empty() ? NumberedVertex{} : hull[0], {1, 0}, {});
  const auto after = [&](size_t i) { return i + 1 == hull.size() ? 0 : i + 1; };
  const auto furthest = [&](size_t& i, Vertex direction) {
    while ((hull[after(i)] - hull[i]).dot(direction) > 0) i = after(i);
    return hull[i];
  };
  std::array<size_t, 3> calipers{};
  struct Fit {
    double area = HUGE_VAL;
    Vertex corner;
    Vertex along;
    // In the units of that side's squared length.
    double front;
    double depth;
    double rear;
  } best{};
  for (size_t i = 0; i < hull.size(); ++i) {
    Fit fit{.corner = hull[i], .along = hull[after(i)] - hull[i]};
    const Vertex inwards{-fit.along.y, fit.along.x};
    fit.front = (furthest(calipers[0], fit.along) - fit.corner).dot(fit.along);
    if (i == 0) calipers[1] = calipers[0];
    fit.depth = (furthest(calipers[1], inwards) - fit.corner).dot(inwards);
    if (i == 0) calipers[2] = calipers[1];
    fit.rear = (furthest(calipers[2], Vertex{} - fit.along) - fit.corner).dot(fit.along);
    fit.area = (fit.front - fit.rear) * fit.depth / fit.along.squared_length();
    if (i == 0 || fit.area <= best.area) best = fit;
  }
  const double squared = best.along.squared_length();
  const double forward = (best.front + best.rear) / (2 * squared);
  const double inward = best.depth / (2 * squared);
  return upright({best.corner.x + best.along.x * forward - best.along.y * inward,
                  best.corner.y + best.along.y * forward + best.along.x * inward},
                 best.along,
                 {(best.front - best.rear) / std::sqrt(squared), best.depth / std::sqrt(squared)});
}

Tensor rectangle_corners(const RotatedRectangle& rectangle) {
  const Vertex direction{std::cos(rectangle.angle * degree), std::sin(rectangle.angle * degree)};
  Tensor corners(TensorInfo(DataType::f32, {4, 2}));
  auto* out = corners.data<float>();
  for (int i = 0; i < 4; ++i) {
    const double along = rectangle.size[0] * (i < 2 ? -0.5 : 0.5);
    const double across = rectangle.size[1] * (i == 1 || i == 2 ? -0.5 : 0.5);
    *out++ = static_cast<float>(rectangle.center[0] + along * direction.x - across * direction.y);
    *out++ = static_cast<float>(rectangle.center[1] + along * direction.y + across * direction.x);
  }
  return corners;
}

}  // namespace foveal::vision
