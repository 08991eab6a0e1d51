#pragma once

#include <array>
#include <cstddef>

namespace foveal::geometry {

// The pairs of places that a descriptor compares, for a key point that faces along x.
struct OrbPattern {
  static constexpr size_t tests = 256;
  // No place is further from the key point.
  static constexpr int radius = 16;

  // The two places of each test in turn.
  std::array<float, 2 * tests> x;
  std::array<float, 2 * tests> y;
};

// It is the same on every machine. Stored descriptors depend on it, so it must never change.
OrbPattern make_orb_pattern();

}  // namespace foveal::geometry
