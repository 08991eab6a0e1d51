#include "graph/overlap.hpp"

namespace foveal::graph {

std::vector<int> find_prerequisites(const Ir& ir, const Placement& placement,
                                    std::span<const int> owners) {
  const auto buffer_of = [&](int value) { return owners[placement.places[value].root]; };
  // Per buffer: the nodes up to the last that reads it, and up to the last that writes it.
  std::vector<int> until_read(ir.values.size());
  std::vector<int> until_written(ir.values.size());
  std::vector<int> running;
  std::vector<int> prerequisites;
  int needed = 0;
  for (int i = 0; i < std::ssize(ir.nodes); ++i) {
    const Node& node = ir.nodes[i];
    if (!placement.is_free[i]) {
      for (const int input : node.inputs) {
        if (input != no_value) needed = std::max(needed, until_written[buffer_of(input)]);
      }
      // Two that only write a buffer make different parts of a concat.
      for (const int output : node.outputs) {
        needed = std::max(needed, until_read[buffer_of(output)]);
      }
      if (running.size() > max_overlap) {
        needed = std::max(needed, running.end()[-max_overlap - 1] + 1);
      }
      for (const int input : node.inputs) {
        if (input != no_value) until_read[buffer_of(input)] = i + 1;
      }
      for (const int output : node.outputs) until_written[buffer_of(output)] = i + 1;
      running.push_back(i);
    }
    prerequisites.push_back(needed);
  }
  return prerequisites;
}

}  // namespace foveal::graph
