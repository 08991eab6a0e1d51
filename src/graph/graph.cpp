#include "foveal/graph.hpp"

#include "core/arithmetic.hpp"
#include "graph/builder.hpp"

namespace foveal {

namespace {

void expect_new_name(const std::vector<graph::Boundary>& taken, const std::string& name,
                     std::string_view kind) {
  for (const graph::Boundary& boundary : taken) {
    if (boundary.port.name == name) invalid("the graph already has an {} named \"{}\"", kind, name);
  }
}

}  // namespace

Graph::Graph() : ir_(std::make_unique<graph::Ir>()) {}
Graph::Graph(Graph&&) noexcept = default;
Graph& Graph::operator=(Graph&&) noexcept = default;
Graph::~Graph() = default;

Value Graph::input(std::string name, const TensorInfo& info, const Dims& free_axes) {
  expect_new_name(ir_->inputs, name, "input");
  expect(info.present(), "input type", "an element type", info.type);
  Shape declared = info.shape;
  for (const int64_t axis : free_axes) {
    declared[resolve_axis(axis, info.rank(), "free_axes")] = any_size;
  }
  const int value = ir_->add_value({.example = info.dense(), .name = name});
  ir_->inputs.push_back({{std::move(name), info.type, declared, info.quantization}, value});
  return {value};
}

Value Graph::constant(const Tensor& values) { return graph::Builder(*ir_).constant(values); }

Value Graph::add(const Op& op, const std::vector<Value>& inputs, std::string name) {
  return add_all(op, inputs, std::move(name))[0];
}

std::vector<Value> Graph::add_all(const Op& op, const std::vector<Value>& inputs,
                                  std::string name) {
  const auto build = [&] { return graph::Builder(*ir_).add({.op = op, .name = name}, inputs); };
  return name.empty() ? build() : in_node_context(name, build);
}

void Graph::output(std::string name, Value value) {
  expect_new_name(ir_->outputs, name, "output");
  const TensorInfo described = info(value);
  ir_->outputs.push_back(
      {{std::move(name), described.type, described.shape, described.quantization}, value.id});
}

const std::set<std::filesystem::path>& Graph::files() const { return ir_->files; }

TensorInfo Graph::info(Value value) const { return graph::Builder(*ir_).example(value); }

Tensor Graph::constant_of(Value value) const { return graph::Builder(*ir_).constant_of(value); }

}  // namespace foveal
