#pragma once

#include <span>
#include <vector>
#include "foveal/tensor.hpp"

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

using Polygon = std::vector<Vertex>;

// Errors begin with the name of `function`.
Polygon polygon_of(const Tensor& points, std::string_view function);

// Those rows of the points, as [N, 2].
Tensor pick_points(const Tensor& points, std::span<const int64_t> indices);

}  // namespace foveal::vision
