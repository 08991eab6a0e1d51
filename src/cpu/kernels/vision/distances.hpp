#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// In the order of vision::Metric.
enum class DistanceKind { l2, l1, chessboard };

// A column's height is the distance along it to a pixel that is not set.
inline constexpr uint16_t no_height = UINT16_MAX;
// How far along a row `search` looks.
inline constexpr int64_t max_search = 252;

struct DistanceKernels {
  // Heights from above. `above` is null for the first row.
  void (*descend)(const uint8_t* mask, const uint16_t* above, uint16_t* heights, int64_t size);
  // Lowers them to those from below.
  void (*ascend)(const uint16_t* below, uint16_t* heights, int64_t size);
  // Looks outwards from each pixel, until no column can be nearer. It gives up, and returns false,
  // where that would be slower than a scan. `line` has max_search words before it, and those and a
  // vector more after it, which are all no_height.
  bool (*search)(DistanceKind, const uint16_t* heights, uint16_t* line, float* out, int64_t size);
  void (*take_roots)(float* values, int64_t size);

  template <Isa isa>
  static const DistanceKernels& compiled();
};

}  // namespace foveal::cpu
