#pragma once

// For operators that take several steps of a blueprint: those with a branch or a loop, and those
// whose result's shape follows from something that they compute first.

#include "foveal/executor.hpp"
#include "graph/control_flow.hpp"
#include "import/onnx/call.hpp"
#include "import/onnx/proto.hpp"

namespace foveal::onnx {

// A slot holds one tensor, so a sequence or an optional has more slots beside its own.
struct Container {
  // A sequence's entries' shapes. Its own slot has their elements.
  int table = graph::no_slot;
  // Whether an optional has a value.
  int flag = graph::no_slot;

  // Where a sequence was made from these tensors, or by cutting one up, its readers in the same
  // subgraph go straight to them.
  const std::vector<graph::Step>* subgraph = nullptr;
  std::optional<Slots> entries = {};
  Slots cut_from = {};
  graph::Expansion cut = {};

  bool is_sequence() const { return table != graph::no_slot; }
};

// A blueprint while it is written.
struct Draft {
  graph::Blueprint blueprint;
  // Of the subgraph that is being read.
  std::vector<graph::Step>* steps = &blueprint.main.steps;
  // By slot.
  std::map<int, Container> containers;

  // For values that have no name in the file.
  Slots new_slots(const std::string& node, size_t count);
};

// One ONNX node while it is imported.
class Outline : public Attributes {
 public:
  // Adds a graph's nodes, given the slots of its inputs, and returns those of its outputs.
  using Inliner = FunctionRef<Slots(const GraphProto&, const Slots&)>;
  using Convert = std::function<Terms(Call&)>;

  Outline(Draft& draft, std::string name, std::shared_ptr<const NodeSettings> node,
          std::span<const AttributeProto> attributes, Slots inputs, Inliner inliner);

  int operator[](size_t index) const {
    return index < inputs_.size() ? inputs_[index] : graph::no_slot;
  }
  const Slots& inputs() const { return inputs_; }

  // Throws if it is missing.
  const AttributeProto& proto(std::string_view name) const;
  const GraphProto& subgraph(std::string_view name) const;
  Slots take(const GraphProto& graph, const Slots& inputs) const;

  int constant(const Tensor& values);
  Slots expand(graph::Expansion expansion, const Slots& inputs, size_t outputs = 1);
  // Its Call has the node's attributes, and these inputs.
  Slots step(Convert convert, const Slots& inputs, size_t outputs = 1) {
    return expand(expansion_of(std::move(convert)), inputs, outputs);
  }
  graph::Expansion expansion_of(Convert convert) const;

  Slots branch(int condition, FunctionRef<Slots(bool holds)> body);
  // The inputs, the body's inputs and outputs, and the results are those of graph::Step's loop.
  Slots loop(const Slots& inputs, FunctionRef<Slots(const Slots&)> body,
             const std::vector<TensorInfo>& empty_lists = {});
  // `inputs` are states, and then a tensor for each of `axes`. The body takes the states and an
  // entry of each of those, and gives the next states and an entry for each list.
  Slots scan(const Slots& inputs, const std::vector<graph::ScanAxis>& axes,
             FunctionRef<Slots(const Slots&)> body, const std::vector<TensorInfo>& empty_lists);

  // That of a tensor is empty.
  Container container(int slot) const;
  // `slot` must be the node's own. Returns it.
  int contain(int slot, Container container);
  // True for all but an optional without a value.
  int flag_of(int slot);

 private:
  int new_slot() { return draft_.new_slots(name_, 1)[0]; }
  void write(graph::Subgraph& body, FunctionRef<Slots()> outputs);

  Draft& draft_;
  std::string name_;
  std::shared_ptr<const NodeSettings> settings_;
  std::span<const AttributeProto> attributes_;
  Slots inputs_;
  Inliner inliner_;
};

inline Converter outlined(std::string_view name, Slots (*outline)(Outline&),
                          std::string_view attributes = {}) {
  return {.name = name, .attributes = attributes, .outline = outline};
}

inline Slots joined(Slots first, const Slots& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace foveal::onnx
