#include "foveal/graph.hpp"

#include "core/arithmetic.hpp"
#include "foveal/ops/elementwise.hpp"
#include "foveal/ops/quantized.hpp"
#include "graph/folding.hpp"
#include "graph/ir.hpp"
#include "ops/definition.hpp"

namespace foveal {

namespace {

const graph::ValueData& data_of(const graph::Ir& ir, Value value) {
  if (value.id < 0 || value.id >= std::ssize(ir.values)) {
    invalid("expected a value of this graph, got number {}", value.id);
  }
  return ir.values[value.id];
}

void expect_new_name(const std::vector<graph::Boundary>& taken, const std::string& name,
                     std::string_view kind) {
  for (const graph::Boundary& boundary : taken) {
    if (boundary.port.name == name) invalid("the graph already has an {} named \"{}\"", kind, name);
  }
}

std::string label_of(const Op& op) {
  if (const auto* quantized = op.as<Quantized>()) return label_of(quantized->op);
  if (const auto* unary = op.as<Unary>()) return std::string(to_string(unary->kind));
  if (const auto* binary = op.as<Binary>()) return std::string(to_string(binary->kind));
  return std::string(op.name());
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
  const int value = ir_->add_value({info.dense(), {}, name});
  ir_->inputs.push_back({{std::move(name), info.type, declared, info.quantization}, value});
  return {value};
}

Value Graph::constant(const Tensor& values) {
  if (!values.present()) return {};
  return {ir_->add_value({values.info().dense(), values.owner() ? values : values.clone()})};
}

Value Graph::add(const Op& op, const std::vector<Value>& inputs, std::string name) {
  return add_all(op, inputs, std::move(name))[0];
}

std::vector<Value> Graph::add_all(const Op& op, const std::vector<Value>& inputs,
                                  std::string name) {
  graph::Node node{op, {}, {}, std::move(name), label_of(op)};
  std::vector<Argument> arguments;
  std::vector<Tensor> constants;
  bool all_constant = true;
  for (const Value input : inputs) {
    constants.push_back(input.present() ? constant_of(input) : Tensor());
    all_constant = all_constant && constants.back().present() == input.present();
    node.inputs.push_back(input.present() ? input.id : graph::no_value);
    arguments.push_back(ir_->argument(node.inputs.back()));
  }
  std::vector<Value> results;
  const auto build = [&] {
    if (all_constant && (arguments.empty() || !graph::dequantizes(op, arguments[0]))) {
      for (const Tensor& result : graph::evaluate(op, constants)) {
        results.push_back(constant(result));
      }
      return;
    }
    const ops::Outputs outputs = ops::infer(op, arguments);
    if (node.name.empty()) node.name = fmt::format("{}_{}", node.label, ir_->nodes.size());
    for (const TensorInfo& output : outputs) {
      const std::string suffix = results.empty() ? "" : fmt::format(":{}", results.size());
      results.push_back({ir_->add_value({output.dense(), {}, node.name + suffix})});
      node.outputs.push_back(results.back().id);
    }
    node.inputs.resize(arguments.size(), graph::no_value);
    ir_->nodes.push_back(node);
  };
  node.name.empty() ? build() : in_context(fmt::format("node \"{}\"", node.name), build);
  return results;
}

void Graph::output(std::string name, Value value) {
  expect_new_name(ir_->outputs, name, "output");
  const TensorInfo described = info(value);
  ir_->outputs.push_back(
      {{std::move(name), described.type, described.shape, described.quantization}, value.id});
}

const std::set<std::filesystem::path>& Graph::files() const { return ir_->files; }

TensorInfo Graph::info(Value value) const { return data_of(*ir_, value).info; }

Tensor Graph::constant_of(Value value) const { return data_of(*ir_, value).constant; }

}  // namespace foveal
