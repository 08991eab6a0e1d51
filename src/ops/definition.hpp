#pragma once

// What is true of an operator on every device: its inputs, its checks and its outputs.

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "foveal/op.hpp"
#include "ops/description.hpp"
#include "ops/size_options.hpp"
#include "ops/term.hpp"

namespace foveal::ops {

// One per input of the definition, or more for a variadic operator.
using Inputs = std::span<const Argument>;
// Strided as a graph should lay them out, given the inputs' strides. The function API ignores that.
using Outputs = std::vector<TensorInfo>;

// An output as a view of the first input.
struct View {
  Strides strides;
  int64_t offset = 0;
};

// How an operator on images can take part in a chain that runs band by band.
struct Banding {
  // A band of its work needs only a band of each input.
  bool reads_rows = false;
  // It can make any band of its outputs alone.
  bool writes_rows = false;
};

// A valid node of a graph, for working out its outputs' sizes.
struct SizedNode {
  // Those of one example.
  Inputs examples;
  std::span<const Sizes> inputs;
  // Its SizeOptions.
  Sizes options;
};

// How each element of the first output follows from the inputs' elements.
enum class Elements {
  mixed,
  // From those at the same place, after broadcasting.
  pointwise,
  // It is one of the first input's, or for a variadic operator one of any input's.
  moved,
};

struct Definition {
  Description options;
  // Optional inputs come last and have a '?'. One that ends in '*' stands for one or more.
  std::vector<std::string_view> inputs;
  // Validates, by throwing an Error.
  Outputs (*infer)(const Op&, Inputs) = nullptr;
  // The inputs that the first output may overwrite, if it has the same type, shape and strides.
  std::vector<size_t> in_place = {};
  // None where the strides force a copy.
  std::optional<View> (*view)(const Op&, const TensorInfo& input, const Shape& output) = nullptr;
  int64_t (*flops)(const Op&, Inputs, const Shape& output) = nullptr;
  // A composite operator has this, and needs no `infer`: it validates, and spells itself in other
  // operators. It then runs on any device that has those, unless the device has a kernel for it.
  Terms (*decompose)(const Op&, Composer&, const Terms& inputs) = nullptr;
  Banding (*banding)(const Op&, Inputs) = nullptr;
  // The shapes that `infer` gives, as expressions. Without it a graph calls `infer` for each new
  // size, and cannot tell which sizes are the same. Outputs past the last have its sizes.
  std::vector<Sizes> (*sizes)(const Op&, const SizedNode&) = nullptr;
  SizeOptions size_options = {};
  Elements elements = Elements::mixed;
  // Whether it takes f16 and bf16 by converting them, so that a graph may as well give it f32.
  bool computes_in_f32 = false;

  std::string_view name() const { return options.name; }
};

using Definitions = std::vector<Definition>;

// Turns a function whose first parameter is an options struct into one that takes an Op.
template <auto Function>
struct Typed;
template <class Result, class Options, class... Args, Result (*Function)(const Options&, Args...)>
struct Typed<Function> {
  static Result call(const Op& op, Args... args) { return Function(*op.as<Options>(), args...); }
};
template <auto Function>
inline constexpr auto typed = &Typed<Function>::call;

template <OpOptions Options, Terms (*Decompose)(const Options&, Composer&, const Terms&)>
Definition composite(const std::vector<std::string_view>& inputs) {
  return {.options = described<Options>, .inputs = inputs, .decompose = typed<Decompose>};
}

const Definition& definition_of(const Op& op);
const Definitions& all_definitions();

// Checks the number of inputs, appends the optional ones that were left out, and infers the
// outputs. Errors begin with the operator's name.
Outputs infer(const Op& op, std::vector<Argument>& inputs);

// The same for a node of a graph. If it computes in f32, its floats may be stored in any width, and
// its first output has the type `stored`.
Outputs infer_stored(const Op& op, std::vector<Argument>& inputs, DataType stored);

// The sizes of a valid node's `outputs`.
std::vector<Sizes> infer_sizes(const Op& op, SizedNode node, const Outputs& outputs);
// Two such rules.
std::vector<Sizes> sizes_of_first(const Op& op, const SizedNode& node);
std::vector<Sizes> sizes_of_broadcast(const Op& op, const SizedNode& node);

// With other values for its SizeOptions, if there are any.
Op with_sizes(const Op& op, std::span<const int64_t> options);

// The name of an input, for messages.
std::string_view input_name(const Definition& definition, size_t index);

// Written by the build, which finds each function of the layer that gives such a list.
Definitions all_families();

}  // namespace foveal::ops
