#include <algorithm>
#include "core/errors.hpp"
#include "foveal/vision/contours.hpp"
#include "geometry/polygon.hpp"

namespace foveal::vision {

namespace {

using Vertices = std::vector<Vertex>;

// Indices may go round the polygon a second time.
struct Chain {
  int64_t first;
  int64_t last;
};

struct Outlier {
  int64_t index;
  double squared_distance;
};

// The first of the points between its ends that are furthest from the line segment `a`, `b`.
Outlier furthest_from(const Vertices& polygon, Chain chain, Vertex a, Vertex b) {
  const Vertex along = b - a;
  const double squared = along.squared_length();
  Outlier found{chain.first, 0};
  const auto search = [&](const auto& measure) {
    for (int64_t i = chain.first + 1; i < chain.last; ++i) {
      const double distance = measure(polygon[i] - a);
      if (distance > found.squared_distance) found = {i, distance};
    }
  };
  if (squared == 0) {
    search([](Vertex point) { return point.squared_length(); });
    return found;
  }
  // Times `squared`, so that nothing has to be divided.
  search([&](Vertex point) {
    const double aside = point.cross(along);
    const double ahead = point.dot(along);
    const double beyond = std::max(std::abs(ahead - squared / 2) - squared / 2, 0.0);
    return aside * aside + beyond * beyond;
  });
  return {found.index, found.squared_distance / squared};
}

// The first point of each side, in order.
std::vector<int64_t> split_sides(const Vertices& polygon, std::vector<Chain> pending,
                                 double epsilon) {
  std::vector<int64_t> kept;
  kept.reserve(32);
  pending.reserve(16);
  while (!pending.empty()) {
    const Chain chain = pending.back();
    pending.pop_back();
    const Outlier outlier =
        furthest_from(polygon, chain, polygon[chain.first], polygon[chain.last]);
    if (outlier.squared_distance <= epsilon * epsilon) {
      kept.push_back(chain.first);
    } else {
      pending.insert(pending.end(), {{outlier.index, chain.last}, {chain.first, outlier.index}});
    }
  }
  return kept;
}

// A loop is first cut at two points that are far apart. `twice` has its points two times.
std::vector<int64_t> split_loop(const Vertices& twice, double epsilon) {
  constexpr int searches = 3;
  const int64_t count = std::ssize(twice) / 2;
  int64_t start = 0;
  Outlier opposite{0, 0};
  for (int i = 0; i < searches; ++i) {
    start = opposite.index % count;
    opposite = furthest_from(twice, {start, start + count}, twice[start], twice[start]);
  }
  if (opposite.squared_distance <= epsilon * epsilon) return {start};
  return split_sides(twice, {{opposite.index, start + count}, {start, opposite.index}}, epsilon);
}

// Splitting can leave a point on a nearly straight side. As in OpenCV, it goes unless that side is
// level or upright, and the point after it then stays.
void drop_flat_corners(const Vertices& polygon, std::vector<int64_t>& kept, double epsilon,
                       bool closed) {
  const size_t count = kept.size();
  size_t used = closed ? 0 : 1;
  bool stays = false;
  for (size_t i = used; i < count; ++i) {
    const Vertex before = polygon[kept[used == 0 ? count - 1 : used - 1]];
    const Vertex point = polygon[kept[i]] - before;
    const Vertex along = polygon[kept[(i + 1) % count]] - before;
    const double aside = point.cross(along);
    const bool goes = !stays && (closed || i + 1 < count) && count - (i - used) > 2 &&
                      along.x != 0 && along.y != 0 &&
                      2 * aside * aside <= epsilon * epsilon * along.squared_length() &&
                      point.dot(along - point) >= 0;
    if (!goes) kept[used++] = kept[i];
    stays = goes;
  }
  kept.resize(used);
}

}  // namespace

Tensor approximate_polygon(const PointList& points, double epsilon, bool closed) {
  expect(epsilon >= 0, "approximate_polygon: epsilon", "0 or more", epsilon);
  const Vertices polygon = with_polygon(points, "approximate_polygon", [&](auto given) {
    Vertices vertices(closed ? 2 * given.size : given.size);
    for (int64_t i = 0; i < given.size; ++i) {
      vertices[i] = vertices.end()[i - given.size] = given[i];
    }
    return vertices;
  });
  const int64_t count = std::ssize(polygon) / (closed ? 2 : 1);
  if (count == 0) return pick_points(points, {});
  std::vector<int64_t> kept;
  if (closed) {
    kept = split_loop(polygon, epsilon);
  } else {
    kept = split_sides(polygon, {{0, count - 1}}, epsilon);
    if (count > 1) kept.push_back(count - 1);
  }
  drop_flat_corners(polygon, kept, epsilon, closed);
  for (int64_t& index : kept) index -= index >= count ? count : 0;
  return pick_points(points, kept);
}

}  // namespace foveal::vision
