#include <numeric>

#include "graph/composer.hpp"
#include "graph/passes/passes.hpp"
#include "ops/definition.hpp"

namespace foveal::graph {

namespace {

bool has_kernel(const Ir& ir, const Node& node, Backend& backend) {
  WeightCache unused;
  Request request{node.op, {}, {}, backend, unused};
  for (const int input : node.inputs) request.inputs.push_back(ir.argument(input));
  for (const int output : node.outputs) request.outputs.push_back(ir.argument(output));
  return backend.choose(request) != nullptr;
}

}  // namespace

void expand_composites(Ir& ir, Backend& backend) {
  std::vector<int> replacements(ir.values.size());
  std::iota(replacements.begin(), replacements.end(), 0);
  std::vector<Node> nodes = std::exchange(ir.nodes, {});
  Graph graph;
  Ir& expanded = graph.ir() = std::move(ir);
  GraphComposer composer(graph);

  for (Node& node : nodes) {
    ops::Terms inputs;
    for (int& input : node.inputs) {
      if (input != no_value) input = replacements[input];
      inputs.emplace_back(composer, Value{input});
    }
    const auto decompose = ops::definition_of(node.op).decompose;
    if (decompose == nullptr || has_kernel(expanded, node, backend)) {
      expanded.nodes.push_back(std::move(node));
      continue;
    }
    const size_t first_node = expanded.nodes.size();
    const int first_value = static_cast<int>(expanded.values.size());
    const ops::Terms results = decompose(node.op, composer, inputs);
    for (size_t i = first_node; i < expanded.nodes.size(); ++i) expanded.nodes[i].name = node.name;
    for (int value = first_value; value < std::ssize(expanded.values); ++value) {
      expanded.values[value].name =
          fmt::format("{}.{}", expanded.values[node.outputs[0]].name, value - first_value);
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const int result = replacements[node.outputs[i]] = results[i].value().id;
      if (result >= first_value) {
        expanded.values[result].name = expanded.values[node.outputs[i]].name;
      }
    }
  }
  for (Boundary& output : expanded.outputs) output.value = replacements[output.value];
  ir = std::move(expanded);
}

}  // namespace foveal::graph
