#pragma once

#include <span>

#include "graph/placement.hpp"

namespace foveal::graph {

// A node may begin while so many before it are unfinished. Each keeps its buffers alive.
inline constexpr int max_overlap = 3;

// For each node, how many of the first nodes must be finished before it begins. The numbers never
// fall. `owners` tells whose buffer each root uses.
std::vector<int> find_prerequisites(const Ir& ir, const Placement& placement,
                                    std::span<const int> owners);

}  // namespace foveal::graph
