#pragma once

#include <vector>

#include "graph/placement.hpp"

namespace foveal::graph {

// One block of memory for all intermediate values. Those that are never alive together overlap.
struct Arena {
  int64_t bytes = 0;
  // The most bytes that are alive at once.
  int64_t live_peak = 0;
  // Per value. Only those of roots that are neither constants, inputs nor outputs mean anything.
  std::vector<int64_t> offsets;
};

// No value that fits in `block_bytes` crosses a multiple of it, so that each block can be a buffer.
Arena plan_arena(const Ir& ir, const Placement& placement, int64_t block_bytes);

}  // namespace foveal::graph
