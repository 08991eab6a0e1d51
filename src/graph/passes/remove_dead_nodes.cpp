#include "graph/passes/passes.hpp"

namespace foveal::graph {

void remove_dead_nodes(Ir& ir) {
  std::vector<bool> needed(ir.values.size());
  for (const Boundary& output : ir.outputs) needed[output.value] = true;
  const auto is_dead = [&](const Node& node) {
    return std::none_of(node.outputs.begin(), node.outputs.end(),
                        [&](int output) { return needed[output]; });
  };
  for (auto node = ir.nodes.rbegin(); node != ir.nodes.rend(); ++node) {
    if (is_dead(*node)) continue;
    for (const int input : node->inputs) {
      if (input != no_value) needed[input] = true;
    }
  }
  std::erase_if(ir.nodes, is_dead);
  for (size_t value = 0; value < needed.size(); ++value) {
    if (!needed[value]) ir.values[value].constant = {};
  }
}

}  // namespace foveal::graph
