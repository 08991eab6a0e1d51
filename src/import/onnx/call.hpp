#pragma once

#include <map>
#include <set>
#include <string>

#include "core/arithmetic.hpp"
#include "foveal/ops/convolution.hpp"
#include "graph/tracer.hpp"
#include "import/onnx/small_types.hpp"
#include "ops/block_weights.hpp"

namespace foveal::onnx {

using ops::Term;
using ops::Terms;
using Slots = std::vector<int>;

class Outline;

struct Attribute {
  std::vector<float> floats;
  std::vector<int64_t> integers;
  std::string text;
  Tensor tensor;
  std::vector<std::string> texts;
};

// What is kept of a node once the file is closed.
struct NodeSettings {
  std::string op_type;
  int64_t opset = 0;
  std::map<std::string, Attribute, std::less<>> attributes;
  // Per output: whether the node names it.
  std::vector<bool> outputs;
  // The inputs of 4 bits, which come as a list of their bytes.
  std::map<size_t, ops::Nibbles> nibbles;
  // The inputs that carry a small type.
  std::set<size_t> small_inputs;
  // The type that its first output carries, if that is a small one.
  const SmallType* small_result = nullptr;
};

class Attributes {
 public:
  explicit Attributes(const NodeSettings& node) : node_(node) {}

  const NodeSettings& settings() const { return node_; }
  std::string_view op_type() const { return node_.op_type; }
  // An operator that stands in for a standard one says which opset's it is.
  int64_t opset() const { return integer("opset", node_.opset); }
  size_t output_count() const { return node_.outputs.size(); }
  bool wants_output(size_t index) const {
    return index < node_.outputs.size() && node_.outputs[index];
  }

  // Without a fallback, they are required.
  bool has(std::string_view name) const { return node_.attributes.contains(name); }
  const Attribute& attribute(std::string_view name) const;
  int64_t integer(std::string_view name, std::optional<int64_t> fallback = {}) const;
  int axis(std::string_view name, std::optional<int64_t> fallback = {}) const;
  bool flag(std::string_view name, bool fallback = false) const {
    return integer(name, fallback ? 1 : 0) != 0;
  }
  float real(std::string_view name, float fallback) const;
  std::string_view text(std::string_view name, std::string_view fallback) const;
  // Empty if it is missing.
  std::vector<int64_t> integers(std::string_view name) const;
  Dims dims(std::string_view name) const { return Dims(integers(name)); }

  // Looks up a text attribute, whose default is the first choice.
  template <class T>
  T choice(std::string_view name,
           std::initializer_list<std::pair<std::string_view, T>> choices) const {
    const std::string_view given = text(name, choices.begin()->first);
    for (const auto& [word, value] : choices) {
      if (word == given) return value;
    }
    unsupported("{} = \"{}\" is not supported", name, given);
  }

 private:
  // Throws if the attribute holds another kind of value.
  template <class Values>
  const Values& values_of(std::string_view name, Values Attribute::*kind) const;

  const NodeSettings& node_;
};

// One ONNX node while it is traced. The ranks of its inputs are known.
class Call final : public graph::Builder, public Attributes {
 public:
  Call(const NodeSettings& node, graph::Tracer& tracer, const std::vector<Value>& inputs);

  // Not present() if it is left out.
  Term operator[](size_t index) const { return index < inputs_.size() ? inputs_[index] : Term(); }
  const Terms& inputs() const { return inputs_; }
  std::optional<ops::Nibbles> nibbles(size_t index) const;
  // An input, with one of 4 bits unpacked to u8 or i8.
  Term integers_of(size_t index) const;
  Term term(const Tensor& values) { return {*this, values}; }
  Term term(const Sizes& numbers) { return {*this, literal(numbers)}; }
  Term make(const Op& op) { return {*this, add(op, {}, {})[0]}; }

  // What another operator makes of these inputs and of this node's attributes.
  Terms convert_as(std::string_view op_type, const Terms& inputs);
  Terms convert_widened(Terms (*convert)(Call&));

  bool is_constant(size_t index) const;
  // The value of an input that is a constant with one element.
  std::optional<double> known_scalar(size_t index) const;
  // An input's values, for deciding shapes. Empty if it is left out.
  Sizes sizes_in(size_t index) const;
  // As the bits of doubles.
  Sizes reals_in(size_t index) const;
  // The same, pinned.
  std::vector<int64_t> integers(size_t index) const;
  std::vector<double> reals(size_t index) const;
  long double scalar(size_t index) const;

  using Attributes::integers;
  // A list that moved from an attribute to an input in some opset.
  std::vector<int64_t> integers(std::string_view name, size_t index) const {
    return has(name) ? integers(name) : integers(index);
  }
  Sizes sizes_in(std::string_view name, size_t index) const;

 private:
  template <class T>
  std::vector<T> contents(size_t index) const;

  graph::Tracer& tracer_;
  Terms inputs_;
};

struct Converter {
  // After its domain and a dot, if it has one.
  std::string_view name;
  Terms (*convert)(Call&) = nullptr;
  // Those that it reads, or that cannot change its result, with blanks between. Others are refused.
  std::string_view attributes = {};
  // Whether initializers of 4 bits reach it packed.
  bool takes_nibbles = false;
  // In place of `convert`, for an operator of several steps. It returns its outputs' slots.
  Slots (*outline)(Outline&) = nullptr;
};

using Converters = std::vector<Converter>;

// For an operator that is spelled in several steps, each of which would round 16-bit floats. They
// are widened, and the results that are floats get the first input's type.
template <Terms (*Convert)(Call&)>
Terms in_f32(Call& call) {
  return call.convert_widened(Convert);
}

// Null if there is none.
const Converter* find_converter(std::string_view name);
// For an operator whose result's size depends on the data: along which axis. Its converter gives a
// result with room to spare, and the size in use.
std::optional<int> counted_axis(const NodeSettings& node);
// With its SizeOptions.
std::pair<Convolution, Sizes> convolution_of(const Call& call);

// Written by the build, which finds each function of this folder that gives such a list.
Converters all_families();

}  // namespace foveal::onnx
