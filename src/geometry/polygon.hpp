#pragma once

#include <algorithm>
#include <array>
#include <span>
#include "foveal/vision/point_list.hpp"

namespace foveal::vision {

struct Vertex {
  double x;
  double y;

  bool operator==(const Vertex&) const = default;
  Vertex operator-(Vertex other) const { return {x - other.x, y - other.y}; }
  double dot(Vertex other) const { return x * other.x + y * other.y; }
  double cross(Vertex other) const { return x * other.y - y * other.x; }
  double squared_length() const { return dot(*this); }
};

// Dense pairs of x and y.
template <class T>
struct Polygon {
  const T* values;
  int64_t size;

  Vertex operator[](int64_t i) const {
    return {static_cast<double>(values[2 * i]), static_cast<double>(values[2 * i + 1])};
  }

  // The least x and y, and the greatest, of one point or more.
  std::array<Vertex, 2> bounds() const {
    using Pairs [[gnu::vector_size(4 * sizeof(T))]] = T;
    const auto at = [&](int64_t i, int64_t j) {
      return Pairs{values[2 * i], values[2 * i + 1], values[2 * j], values[2 * j + 1]};
    };
    Pairs low = at(0, size - 1);
    Pairs high = low;
    for (int64_t i = 0; i + 4 <= size; i += 4) {
      const Pairs a = at(i, i + 1);
      const Pairs b = at(i + 2, i + 3);
      const Pairs lesser = a < b ? a : b;
      const Pairs greater = a < b ? b : a;
      low = lesser < low ? lesser : low;
      high = greater > high ? greater : high;
    }
    const Pairs rest = at(std::max<int64_t>(size - 3, 0), std::max<int64_t>(size - 2, 0));
    const auto least = [&](int k) -> double {
      return std::min({low[k], low[k + 2], rest[k], rest[k + 2]});
    };
    const auto greatest = [&](int k) -> double {
      return std::max({high[k], high[k + 2], rest[k], rest[k + 2]});
    };
    return {{{least(0), least(1)}, {greatest(0), greatest(1)}}};
  }
};

// Checked, dense and on the host, in i32, f32 or f64. Errors begin with the name of `function`.
Tensor plain_points(const PointList& points, std::string_view function);

// Calls `visit` with a Polygon of those, since for a contour a copy would cost as much as the work.
template <class Visit>
auto with_polygon(const PointList& points, std::string_view function, const Visit& visit) {
  const Tensor plain = plain_points(points, function);
  const auto as = [&]<class T>(T) {
    return visit(Polygon<T>{plain.data<const T>(), plain.shape()[0]});
  };
  return plain.type() == DataType::i32   ? as(int32_t{})
         : plain.type() == DataType::f32 ? as(float{})
                                         : as(double{});
}

// Those rows of the points, as [N, 2].
Tensor pick_points(const PointList& points, std::span<const int64_t> indices);

}  // namespace foveal::vision
