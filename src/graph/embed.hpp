#pragma once

#include "graph/blueprint.hpp"

namespace foveal::graph {

// Traces a whole blueprint into `graph`, and returns its outputs.
NamedValues embed(const Blueprint& blueprint, Graph& graph, const std::vector<Value>& inputs);

}  // namespace foveal::graph
