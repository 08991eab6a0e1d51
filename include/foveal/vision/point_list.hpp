#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <vector>

#include "foveal/ops/keypoints.hpp"

namespace foveal::vision {

/// An argument that is some points, each as x and y.
struct PointList {
  /// [N, 2] or OpenCV's [N, 1, 2], of any numeric type, or a list of key points.
  PointList(Tensor points) : values(std::move(points)) {}
  PointList(const KeyPoints& found) : values(found.points) {}
  /// These two copy.
  PointList(const std::vector<std::array<double, 2>>& points)
      : values({DataType::f64, {std::ssize(points), 2}}) {
    std::copy(points.begin(), points.end(),
              reinterpret_cast<std::array<double, 2>*>(values.raw_data()));
  }
  PointList(std::initializer_list<std::array<double, 2>> points) : PointList(std::vector(points)) {}

  Tensor values;
};

}  // namespace foveal::vision
