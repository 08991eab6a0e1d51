#include <numeric>

#include "graph/builder.hpp"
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
  Builder composer(ir);

  for (Node& node : nodes) {
    ops::Terms inputs;
    for (int& input : node.inputs) {
      if (input != no_value) input = replacements[input];
      inputs.emplace_back(composer, Value{input});
    }
    const auto decompose = ops::definition_of(node.op).decompose;
    if (decompose == nullptr || has_kernel(ir, node, backend)) {
      ir.nodes.push_back(std::move(node));
      continue;
    }
    node.size_options.pinned();
    const size_t first_node = ir.nodes.size();
    const int first_value = static_cast<int>(ir.values.size());
    const ops::Terms results = decompose(node.op, composer, inputs);
    for (size_t i = first_node; i < ir.nodes.size(); ++i) ir.nodes[i].name = node.name;
    for (int value = first_value; value < std::ssize(ir.values); ++value) {
      ir.values[value].name =
          fmt::format("{}.{}", ir.values[node.outputs[0]].name, value - first_value);
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const int result = replacements[node.outputs[i]] = results[i].value().id;
      if (result >= first_value) {
        ir.values[result].name = ir.values[node.outputs[i]].name;
      }
    }
  }
  for (Boundary& output : ir.outputs) output.value = replacements[output.value];
}

}  // namespace foveal::graph
