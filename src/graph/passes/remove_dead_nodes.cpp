#include "graph/passes/passes.hpp"

namespace foveal::graph {

namespace {

bool is_dead(const Node& node, const std::vector<bool>& needed) {
  return std::none_of(node.outputs.begin(), node.outputs.end(),
                      [&](int output) { return needed[output]; });
}

}  // namespace

std::vector<bool> needed_values(const Ir& ir) {
  std::vector<bool> needed(ir.values.size());
  for (const Boundary& output : ir.outputs) needed[output.value] = true;
  for (auto node = ir.nodes.rbegin(); node != ir.nodes.rend(); ++node) {
    if (is_dead(*node, needed)) continue;
    for (const int input : node->inputs) {
      if (input != no_value) needed[input] = true;
    }
  }
  return needed;
}

void remove_dead_nodes(Ir& ir) {
  const std::vector<bool> needed = needed_values(ir);
  std::erase_if(ir.nodes, [&](const Node& node) { return is_dead(node, needed); });
  for (size_t value = 0; value < needed.size(); ++value) {
    if (!needed[value]) ir.values[value].constant = {};
  }
}

}  // namespace foveal::graph
