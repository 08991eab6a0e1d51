#include "import/onnx/outline.hpp"

namespace foveal::onnx {

namespace {

void expect_same_kind(const Container& a, const Container& b) {
  if (a.is_sequence() != b.is_sequence()) {
    invalid("a value is a sequence in one branch or trip, and a tensor in another");
  }
}

}  // namespace

Slots Draft::new_slots(const std::string& node, size_t count) {
  Slots slots;
  while (slots.size() < count) {
    slots.push_back(static_cast<int>(blueprint.slots.size()));
    blueprint.slots.push_back({fmt::format("{}#{}", node, slots.back())});
  }
  return slots;
}

Outline::Outline(Draft& draft, std::string name, std::shared_ptr<const NodeSettings> node,
                 std::span<const AttributeProto> attributes, Slots inputs, Inliner inliner)
    : Attributes(*node),
      draft_(draft),
      name_(std::move(name)),
      settings_(std::move(node)),
      attributes_(attributes),
      inputs_(std::move(inputs)),
      inliner_(inliner) {}

const AttributeProto& Outline::proto(std::string_view name) const {
  for (const AttributeProto& attribute : attributes_) {
    if (attribute.name == name) return attribute;
  }
  invalid("the attribute {} is missing", name);
}

const GraphProto& Outline::subgraph(std::string_view name) const {
  if (!proto(name).graph) invalid("the attribute {} is missing", name);
  return *proto(name).graph;
}

Slots Outline::take(const GraphProto& graph, const Slots& inputs) const {
  expect(graph.inputs.size() >= inputs.size(), "number of a subgraph's inputs", inputs.size(),
         graph.inputs.size());
  return inliner_(graph, inputs);
}

int Outline::constant(const Tensor& values) {
  const int slot = new_slot();
  draft_.blueprint.slots[slot].constant = values;
  return slot;
}

graph::Expansion Outline::expansion_of(Convert convert) const {
  return [convert = std::move(convert), settings = settings_](graph::Tracer& tracer,
                                                              const std::vector<Value>& values) {
    Call call(*settings, tracer, values);
    return ops::values_of(convert(call));
  };
}

Slots Outline::expand(graph::Expansion expansion, const Slots& inputs, size_t outputs) {
  Slots results = draft_.new_slots(name_, outputs);
  draft_.steps->push_back({name_, inputs, results, std::move(expansion)});
  return results;
}

void Outline::write(graph::Subgraph& body, FunctionRef<Slots()> outputs) {
  std::vector<graph::Step>* outer = std::exchange(draft_.steps, &body.steps);
  body.outputs = outputs();
  draft_.steps = outer;
}

Slots Outline::branch(int condition, FunctionRef<Slots(bool holds)> body) {
  graph::Step step{.name = name_, .inputs = {condition}, .kind = graph::Step::Kind::branch};
  step.bodies.resize(2);
  write(step.bodies[0], [&] { return body(true); });
  write(step.bodies[1], [&] { return body(false); });
  Slots& first = step.bodies[0].outputs;
  Slots& second = step.bodies[1].outputs;
  expect(first.size() == second.size(), "number of a branch's outputs", first.size(),
         second.size());
  Slots results = step.outputs = draft_.new_slots(name_, first.size());
  const auto either = [&](int a, int b) {
    first.push_back(a);
    second.push_back(b);
    return step.outputs.emplace_back(new_slot());
  };
  for (size_t i = 0; i < results.size(); ++i) {
    if (!draft_.containers.contains(first[i]) && !draft_.containers.contains(second[i])) continue;
    const Container a = container(first[i]);
    const Container b = container(second[i]);
    expect_same_kind(a, b);
    contain(results[i], {a.is_sequence() ? either(a.table, b.table) : graph::no_slot,
                         either(flag_of(first[i]), flag_of(second[i]))});
  }
  draft_.steps->push_back(std::move(step));
  return results;
}

Slots Outline::loop(const Slots& inputs, FunctionRef<Slots(const Slots&)> body,
                    const std::vector<TensorInfo>& empty_lists) {
  graph::Step step{
      .name = name_, .inputs = inputs, .kind = graph::Step::Kind::loop, .empty_lists = empty_lists};
  graph::Subgraph& trip = step.bodies.emplace_back();
  const Slots given = trip.inputs = draft_.new_slots(name_, inputs.size());
  const size_t carried = inputs.size() - 2;
  Slots results = draft_.new_slots(name_, carried + empty_lists.size());

  // The other slots of containers are carried after the loop's own values.
  step.outputs.assign(results.begin(), results.end() - std::ssize(empty_lists));
  for (size_t i = 0; i < carried; ++i) {
    if (!draft_.containers.contains(inputs[i + 2])) continue;
    Container inside;
    Container after;
    const auto carry = [&](int Container::*part, int first) {
      step.inputs.push_back(first);
      inside.*part = trip.inputs.emplace_back(new_slot());
      after.*part = step.outputs.emplace_back(new_slot());
    };
    const Container before = container(inputs[i + 2]);
    if (before.is_sequence()) carry(&Container::table, before.table);
    carry(&Container::flag, flag_of(inputs[i + 2]));
    contain(given[i + 2], inside);
    contain(results[i], after);
  }
  step.outputs.insert(step.outputs.end(), results.end() - std::ssize(empty_lists), results.end());

  write(trip, [&] {
    Slots outputs = body(given);
    expect(outputs.size() == results.size() + 1, "number of the body's outputs", results.size() + 1,
           outputs.size());
    Slots parts;
    for (size_t i = 0; i < results.size(); ++i) {
      const int next = outputs[i + 1];
      expect_same_kind(container(results[i]), container(next));
      if (container(next).is_sequence()) parts.push_back(container(next).table);
      if (draft_.containers.contains(results[i])) {
        parts.push_back(flag_of(next));
      } else if (draft_.containers.contains(next)) {
        invalid("the body gives an optional in place of a tensor");
      }
    }
    outputs.insert(outputs.end() - std::ssize(empty_lists), parts.begin(), parts.end());
    return outputs;
  });
  draft_.steps->push_back(std::move(step));
  return results;
}

Slots Outline::scan(const Slots& inputs, const std::vector<graph::ScanAxis>& axes,
                    FunctionRef<Slots(const Slots&)> body,
                    const std::vector<TensorInfo>& empty_lists) {
  const auto first_scanned = inputs.end() - std::ssize(axes);
  const Slots scanned(first_scanned, inputs.end());
  const int length = expand(graph::scan_length(axes), scanned)[0];
  const auto trip = [&](const Slots& given) {
    Slots own(given.begin() + 2, given.end());
    for (size_t i = 0; i < axes.size(); ++i) {
      own.push_back(expand(graph::scan_entry(axes[i]), {scanned[i], given[0]})[0]);
    }
    return joined({given[1]}, body(own));
  };
  return loop(joined({length, graph::no_slot}, {inputs.begin(), first_scanned}), trip, empty_lists);
}

Container Outline::container(int slot) const {
  const auto found = draft_.containers.find(slot);
  if (found == draft_.containers.end()) return {};
  const Container& known = found->second;
  return known.subgraph == draft_.steps ? known : Container{known.table, known.flag};
}

int Outline::contain(int slot, Container container) {
  container.subgraph = draft_.steps;
  draft_.containers[slot] = std::move(container);
  return slot;
}

int Outline::flag_of(int slot) {
  const int flag = container(slot).flag;
  return flag != graph::no_slot ? flag : constant(Tensor::scalar(true));
}

}  // namespace foveal::onnx
