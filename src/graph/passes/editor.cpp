#include "graph/passes/editor.hpp"

#include "core/elements.hpp"
#include "ops/elementwise.hpp"
#include "ops/wrappers.hpp"

namespace foveal::graph {

Editor::Editor(Ir& ir) : ir_(ir), producers_(ir.values.size()), readers_(ir.values.size()) {
  for (const Node& node : ir.nodes) {
    for (const int output : node.outputs) producers_[output] = &node;
    for (const int input : node.inputs) {
      if (input != no_value) ++readers_[input];
    }
  }
  for (const Boundary& output : ir.outputs) ++readers_[output.value];
}

std::optional<double> Editor::scalar(int value) const {
  const Tensor tensor = constant(value);
  if (!tensor.present() || tensor.elements() != 1) return std::nullopt;
  return read_real(tensor.info(), tensor.raw_data());
}

int Editor::add_constant(const Tensor& values) {
  producers_.push_back(nullptr);
  readers_.push_back(1);
  return ir_.add_value(ValueData::of(values));
}

const Node* Editor::sole_product(int value) const {
  const Node* node = sole_producer(value);
  return node != nullptr && ops::is_product(ops::wrapped(node->op)) && is_float(example(value).type)
             ? node
             : nullptr;
}

void Editor::absorb(Node& node, const Node& earlier, Op op, std::vector<int> inputs) {
  node = {std::move(op),
          std::move(inputs),
          node.outputs,
          earlier.name,
          earlier.label + "+" + node.label,
          earlier.size_options};
}

bool is_binary(const Node& node, BinaryKind kind) {
  const auto* binary = node.op.as<Binary>();
  return binary != nullptr && binary->kind == kind && ops::is_identity(binary->activation);
}

}  // namespace foveal::graph
