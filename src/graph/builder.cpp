#include "graph/builder.hpp"

#include "graph/folding.hpp"
#include "graph/literals.hpp"
#include "ops/block_weights.hpp"
#include "ops/wrappers.hpp"

namespace foveal::graph {

namespace {

std::string label_of(const Op& op) {
  if (&ops::wrapped(op) != &op) return label_of(ops::wrapped(op));
  if (const auto* unary = op.as<Unary>()) return std::string(to_string(unary->kind));
  if (const auto* binary = op.as<Binary>()) return std::string(to_string(binary->kind));
  return std::string(op.name());
}

}  // namespace

const ValueData& Builder::data_of(Value value) const {
  if (value.id < 0 || value.id >= std::ssize(ir_.values)) {
    invalid("expected a value of this graph, got number {}", value.id);
  }
  return ir_.values[value.id];
}

Value Builder::constant(const Tensor& values) {
  if (!values.present()) return {};
  return {ir_.add_value(ValueData::of(values.owner() ? values : values.clone()))};
}

Value Builder::literal(const Sizes& numbers) {
  const int value = ir_.add_value({TensorInfo(DataType::i64, {numbers.rank()})});
  set_elements(value, numbers);
  return {value};
}

void Builder::set_elements(int value, const Sizes& elements) {
  ValueData& data = ir_.values[value];
  if (elements.is_known()) {
    data.constant = tensor_of(data.example, elements.example());
  } else {
    data.literal = elements;
  }
}

bool Builder::is_small_and_known(int value) const {
  if (value == no_value) return true;
  const ValueData& data = ir_.values[value];
  return data.is_literal() ||
         (data.constant.present() && data.example.elements() <= max_literal_elements);
}

std::vector<Value> Builder::fold(const Node& node) {
  std::vector<Tensor> constants;
  for (const int input : node.inputs) constants.push_back(ir_.argument(input).constant);
  std::vector<Value> results;
  for (const Tensor& result : evaluate(node.op, constants)) results.push_back(constant(result));
  return results;
}

std::optional<Sizes> Builder::literal_result(const Node& node) const {
  if (!may_give_literal(ir_, node)) return std::nullopt;
  std::vector<Sizes> inputs;
  for (const int input : node.inputs) {
    if (!is_small_and_known(input)) return std::nullopt;
    const ValueData& data = ir_.values[input];
    inputs.push_back(data.is_literal() ? data.literal : elements_of(data.constant));
  }
  return literal_of(ir_, node, inputs);
}

std::vector<Value> Builder::add(Node node, const std::vector<Value>& inputs) {
  std::vector<Argument> arguments;
  std::vector<Sizes> input_sizes;
  bool is_constant = node.size_options.empty();
  bool follows_sizes = true;
  for (const Value input : inputs) {
    input_sizes.push_back(input.present() ? sizes(input) : Sizes());
    node.inputs.push_back(input.present() ? input.id : no_value);
    arguments.push_back(ir_.argument(node.inputs.back()));
    is_constant = is_constant && arguments.back().constant.present() == input.present();
    follows_sizes = follows_sizes && is_small_and_known(node.inputs.back());
  }
  const bool keeps_weights = node.op.as<ops::DequantizeBlocks>() != nullptr ||
                             (!arguments.empty() && dequantizes(node.op, arguments[0]));
  if (is_constant && !keeps_weights) return fold(node);

  const ops::Outputs outputs = ops::infer(node.op, arguments);
  if (const ops::Definition& definition = ops::definition_of(node.op);
      follows_sizes && definition.infer == nullptr) {
    ops::Terms terms = ops::terms_of(*this, inputs);
    terms.resize(arguments.size());
    return ops::values_of(definition.decompose(node.op, *this, terms));
  }
  node.inputs.resize(arguments.size(), no_value);
  input_sizes.resize(arguments.size());
  node.label = label_of(node.op);
  if (node.name.empty()) node.name = fmt::format("{}_{}", node.label, ir_.nodes.size());
  std::vector<Value> results;
  for (const Sizes& output :
       ops::infer_sizes(node.op, {arguments, input_sizes, node.size_options}, outputs)) {
    const TensorInfo& example = outputs[results.size()];
    expect(Shape(output.example()) == example.shape, node.op.name(), example.shape, output);
    const std::string suffix = results.empty() ? "" : fmt::format(":{}", results.size());
    results.push_back({ir_.add_value({example.dense(), output, {}, node.name + suffix})});
    node.outputs.push_back(results.back().id);
  }
  if (const std::optional<Sizes> elements = follows_sizes ? literal_result(node) : std::nullopt) {
    set_elements(node.outputs[0], *elements);
  } else {
    ir_.nodes.push_back(std::move(node));
  }
  return results;
}

}  // namespace foveal::graph
