#include "graph/blueprint.hpp"

#include "core/elements.hpp"
#include "core/limits.hpp"
#include "graph/tracer.hpp"

namespace foveal::graph {

Blueprint blueprint_of(const Graph& graph) {
  const Ir& ir = graph.ir();
  if (ir.outputs.empty()) invalid("the graph has no output");
  Blueprint blueprint{.files = ir.files, .owns_constants = false};
  for (const ValueData& value : ir.values) blueprint.slots.push_back({value.name, value.constant});
  for (const Node& node : ir.nodes) {
    blueprint.main.steps.push_back(
        {node.name, node.inputs, node.outputs,
         [op = node.op](Tracer& tracer, const std::vector<Value>& inputs) {
           return Builder(tracer.ir()).add(op, inputs, {});
         }});
  }
  bool fixed = true;
  for (const Boundary& input : ir.inputs) {
    blueprint.inputs.push_back(input.port);
    blueprint.main.inputs.push_back(input.value);
    fixed = fixed && input.port.shape == ir.values[input.value].example.shape;
  }
  for (const Boundary& output : ir.outputs) {
    blueprint.outputs.push_back(output.port);
    blueprint.main.outputs.push_back(output.value);
    if (!fixed) blueprint.outputs.back().shape = Shape::filled(output.port.shape->size(), any_size);
  }
  return blueprint;
}

void check_node_count(size_t nodes) {
  if (nodes > max_nodes) unsupported("a model may have at most {} nodes", max_nodes);
}

void check_port_count(const Blueprint& blueprint) {
  if (std::max(blueprint.inputs.size(), blueprint.outputs.size()) > max_ports) {
    unsupported("a model may have at most {} inputs, and as many outputs", max_ports);
  }
}

void check_trip_count(int64_t trips) {
  if (trips > max_loop_trips) {
    unsupported("a run's loops may make at most {} trips", max_loop_trips);
  }
}

void check_input(const Port& port, const TensorInfo& given) {
  const auto fits = [](int64_t declared, int64_t size) {
    return declared == any_size || declared == size;
  };
  if (given.type != port.type ||
      (port.shape && !std::equal(port.shape->begin(), port.shape->end(), given.shape.begin(),
                                 given.shape.end(), fits))) {
    invalid("input \"{}\": expected {}, got {}", port.name, to_string(port), given);
  }
  if (!has_quantization_or_none(given, port.quantization)) {
    invalid("input \"{}\": expected {}, or plain integers, got {}", port.name,
            TensorInfo(port.type, given.shape, port.quantization), given);
  }
}

bool is_true(const Tensor& condition) {
  expect(condition.elements() == 1, "condition", "one value", condition.info());
  return read_real(condition.info(), condition.raw_data()) != 0;
}

int64_t trip_limit_of(const Tensor& limit) {
  expect(limit.elements() == 1 && limit.type() == DataType::i64, "count", "one i64", limit.info());
  return *limit.data<const int64_t>();
}

Value result_of(const std::vector<Value>& results, size_t index) {
  if (index >= results.size() || !results[index].present()) {
    unsupported("output {} is not implemented", index);
  }
  return results[index];
}

}  // namespace foveal::graph
