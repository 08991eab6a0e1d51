#pragma once

#include <algorithm>
#include <array>

namespace foveal::reference {

// The least corner, and then the greatest.
using Box = std::array<double, 4>;

inline double intersection_over_union(const Box& a, const Box& b) {
  const double shared = std::max(std::min(a[2], b[2]) - std::max(a[0], b[0]), 0.0) *
                        std::max(std::min(a[3], b[3]) - std::max(a[1], b[1]), 0.0);
  return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared);
}

}  // namespace foveal::reference
