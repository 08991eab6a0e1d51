#include "graph/blueprint.hpp"

#include "core/errors.hpp"
#include "graph/ir.hpp"

namespace foveal::graph {

Blueprint blueprint_of(const Graph& graph) {
  const Ir& ir = graph.ir();
  if (ir.outputs.empty()) invalid("the graph has no output");
  Blueprint blueprint;
  for (const ValueData& value : ir.values) blueprint.slots.push_back({value.name, value.constant});
  for (const Node& node : ir.nodes) {
    blueprint.steps.push_back({node.name, node.inputs, node.outputs,
                               [op = node.op](Tracer& tracer, const std::vector<Value>& inputs) {
                                 return tracer.graph().add_all(op, inputs);
                               }});
  }
  bool fixed = true;
  for (const Boundary& input : ir.inputs) {
    blueprint.inputs.push_back(input.port);
    blueprint.input_slots.push_back(input.value);
    fixed = fixed && input.port.shape == ir.values[input.value].info.shape;
  }
  for (const Boundary& output : ir.outputs) {
    blueprint.outputs.push_back(output.port);
    blueprint.output_slots.push_back(output.value);
    if (!fixed) blueprint.outputs.back().shape = Shape::filled(output.port.shape->size(), any_size);
  }
  return blueprint;
}

}  // namespace foveal::graph
