#include "graph/tracer.hpp"

#include "core/elements.hpp"
#include "graph/folding.hpp"
#include "graph/literals.hpp"
#include "ops/key.hpp"
#include "ops/size_options.hpp"

namespace foveal::graph {

namespace {

// How many nodes it looks back through for a value's elements.
constexpr int max_derived_nodes = 64;

}  // namespace

const Node* Tracer::producer_of(int value) const {
  // Values are numbered in the order of their nodes.
  const auto found =
      std::partition_point(ir_.nodes.begin(), ir_.nodes.end(),
                           [&](const Node& node) { return node.outputs.back() < value; });
  return found != ir_.nodes.end() && found->outputs[0] <= value ? &*found : nullptr;
}

// Floats that come from outside are data, and would differ in every run.
bool Tracer::follows_from_imports(int value, int& budget) const {
  const ValueData& data = ir_.values[value];
  if (data.constant.present() || data.is_literal()) return true;
  const Node* node = producer_of(value);
  if (node == nullptr) return !is_float(data.example.type);
  return --budget >= 0 && may_give_literal(ir_, *node) &&
         std::all_of(node->inputs.begin(), node->inputs.end(),
                     [&](int input) { return follows_from_imports(input, budget); });
}

std::optional<Sizes> Tracer::derive(int value) {
  const ValueData& data = ir_.values[value];
  if (data.constant.present()) return elements_of(data.constant);
  if (data.is_literal()) return data.literal;
  data.sizes.pinned();
  const Node* node = producer_of(value);
  if (node == nullptr) return imported_elements(value);
  std::vector<Sizes> inputs;
  for (const int input : node->inputs) {
    std::optional<Sizes> known = derive(input);
    if (!known) return std::nullopt;
    inputs.push_back(std::move(*known));
  }
  return literal_of(ir_, *node, inputs);
}

Sizes Tracer::elements(Value input) {
  builder_.example(input);
  int budget = max_derived_nodes;
  const bool is_at_hand =
      producer_of(input.id) == nullptr || follows_from_imports(input.id, budget);
  std::optional<Sizes> known = is_at_hand ? derive(input.id) : std::nullopt;
  if (!known) need_data();
  return std::move(known).value();
}

Tensor Tracer::pinned(Value input) {
  const Tensor constant = builder_.constant_of(input);
  return constant.present() ? constant
                            : tensor_of(builder_.example(input), elements(input).pinned());
}

Sizes Tracer::integers(Value input) {
  const TensorInfo info = builder_.example(input);
  if (is_size_type(info.type) && !info.is_quantized()) return elements(input);
  return elements_of(evaluate(Cast{DataType::i64}, {pinned(input)})[0]);
}

Sizes Tracer::reals(Value input) {
  const TensorInfo info = builder_.example(input);
  if (!is_float(info.type) || builder_.constant_of(input).present()) {
    return elements_of(evaluate(Cast{DataType::f64}, {pinned(input)})[0]);
  }
  const auto widen = [scalar = TensorInfo(info.type, {})](std::span<const int64_t> bits) {
    return ops::bits_of(read_real(scalar, std::as_bytes(bits).data()));
  };
  Sizes all = elements(input);
  for (Size& real : all) real = Size::computed(ops::Key("widen", info.type).bytes(), {real}, widen);
  return all;
}

Value Tracer::read(int slot) {
  if (slot == no_slot) return {};
  Value& value = values_[slot];
  if (!value.present()) value = import(slot);
  if (!value.present()) {
    invalid("\"{}\" is read before it is computed", blueprint_.slots[slot].name);
  }
  return value;
}

void Tracer::write(const std::vector<int>& slots, const std::vector<Value>& values) {
  for (size_t i = 0; i < slots.size(); ++i) {
    if (slots[i] == no_slot) continue;
    values_[slots[i]] = result_of(values, i);
    written_.push_back(slots[i]);
  }
}

std::vector<Value> Tracer::expand(const Step& step) {
  std::vector<Value> inputs;
  for (const int slot : step.inputs) inputs.push_back(read(slot));
  const size_t first_node = ir_.nodes.size();
  std::vector<Value> results = step.expand(*this, inputs);
  for (size_t i = first_node; i < ir_.nodes.size(); ++i) ir_.nodes[i].name = step.name;
  return results;
}

std::vector<Value> Tracer::take(const Subgraph& body, const std::vector<Value>& inputs) {
  write(body.inputs, inputs);
  for (const Step& step : body.steps) take(step);
  std::vector<Value> outputs;
  for (const int slot : body.outputs) outputs.push_back(read(slot));
  return outputs;
}

void Tracer::take(const Step& step) {
  in_node_context(step.name, [&] {
    switch (step.kind) {
      case Step::Kind::operation: return take_operation(step);
      case Step::Kind::loop: return take_loop(step);
      case Step::Kind::branch:
        return write(step.outputs,
                     take(step.bodies[is_true(pinned(read(step.inputs[0]))) ? 0 : 1], {}));
    }
  });
}

}  // namespace foveal::graph
