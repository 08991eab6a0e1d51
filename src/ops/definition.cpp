#include "ops/definition.hpp"

#include <unordered_map>

#include "core/backend.hpp"
#include "core/errors.hpp"
#include "core/fork.hpp"

namespace foveal::ops {

namespace {

// Follows a composite's steps with descriptions alone.
class Inferrer final : public Composer {
 public:
  std::vector<Value> add(const Op& op, const std::vector<Value>& inputs,
                         const Sizes& options) override {
    std::vector<Argument> arguments;
    std::vector<Sizes> input_sizes;
    for (const Value input : inputs) {
      arguments.push_back(input.present() ? example(input) : Argument());
      input_sizes.push_back(input.present() ? sizes(input) : Sizes());
    }
    const Outputs outputs = infer(op, arguments);
    input_sizes.resize(arguments.size());
    std::vector<Value> results;
    for (const Sizes& output : infer_sizes(op, {arguments, input_sizes, options}, outputs)) {
      results.push_back(declare(outputs[results.size()], output));
    }
    return results;
  }
  Value constant(const Tensor& values) override { return declare(values.info(), values.shape()); }
  TensorInfo example(Value value) const override { return values_[value.id].first; }
  Sizes sizes(Value value) const override { return values_[value.id].second; }

  // Without `input_sizes`, they are the inputs' shapes.
  Terms decompose(const Op& op, Inputs inputs, std::span<const Sizes> input_sizes = {}) {
    Terms terms;
    for (const Argument& input : inputs) {
      terms.emplace_back(
          *this, declare(input, input_sizes.empty() ? input.shape : input_sizes[terms.size()]));
    }
    return definition_of(op).decompose(op, *this, terms);
  }

 private:
  Value declare(const TensorInfo& info, const Sizes& of_info) {
    values_.emplace_back(info.dense(), of_info);
    return {info.present() ? static_cast<int>(values_.size()) - 1 : -1};
  }

  std::vector<std::pair<TensorInfo, Sizes>> values_;
};

Outputs infer_composite(const Op& op, Inputs inputs) {
  Inferrer inferrer;
  Outputs outputs;
  for (const Term& result : inferrer.decompose(op, inputs)) outputs.push_back(result.example());
  return outputs;
}

// Each size is an expression that calls `infer`.
std::vector<Sizes> opaque_sizes(const Op& op, const SizedNode& node, const Outputs& outputs) {
  Sizes operands = node.options;
  Key key(op);
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    operands.insert(operands.end(), node.inputs[i].begin(), node.inputs[i].end());
    key.add(node.examples[i].type, node.examples[i].rank(), node.examples[i].quantization);
  }
  const std::vector<TensorInfo> examples(node.examples.begin(), node.examples.end());
  const auto outputs_for = [op, examples,
                            count = node.options.size()](std::span<const int64_t> numbers) {
    std::vector<Argument> inputs;
    size_t next = count;
    for (const TensorInfo& input : examples) {
      inputs.emplace_back(
          TensorInfo(input.type, Shape(numbers.subspan(next, input.rank())), input.quantization));
      next += input.rank();
    }
    return infer(with_sizes(op, numbers.first(count)), inputs);
  };
  std::vector<Sizes> all(outputs.size());
  for (size_t i = 0; i < all.size(); ++i) {
    for (int axis = 0; axis < outputs[i].rank(); ++axis) {
      all[i].push_back(
          Size::computed(Key(key.bytes(), i, axis).bytes(), operands,
                         [=](auto numbers) { return outputs_for(numbers).at(i).shape[axis]; }));
    }
  }
  return all;
}

}  // namespace

const Definitions& all_definitions() {
  return computed_once([] { return all_families(); });
}

const Definition& definition_of(const Op& op) {
  const auto& by_name = computed_once([] {
    std::unordered_map<std::string_view, const Definition*> index;
    for (const Definition& definition : all_definitions()) index[definition.name()] = &definition;
    return index;
  });
  const auto found = by_name.find(op.name());
  if (found == by_name.end()) unsupported("there is no operator named \"{}\"", op.name());
  return *found->second;
}

std::vector<Sizes> infer_sizes(const Op& op, SizedNode node, const Outputs& outputs) {
  const Definition& definition = definition_of(op);
  std::vector<Sizes> all;
  if (node.options.is_known() &&
      std::all_of(node.inputs.begin(), node.inputs.end(), std::mem_fn(&Sizes::is_known))) {
    for (const TensorInfo& output : outputs) all.emplace_back(output.shape);
    return all;
  }
  if (node.options.empty() && definition.size_options.read != nullptr) {
    node.options = definition.size_options.read(op);
  }
  if (definition.sizes != nullptr) {
    all = definition.sizes(op, node);
    all.resize(outputs.size(), Sizes(all.back()));
  } else if (definition.infer == nullptr) {
    Inferrer inferrer;
    for (const Term& result : inferrer.decompose(op, node.examples, node.inputs)) {
      all.push_back(result.sizes());
    }
  } else {
    all = opaque_sizes(op, node, outputs);
  }
  return all;
}

std::vector<Sizes> sizes_of_first(const Op& /*op*/, const SizedNode& node) {
  return {node.inputs[0]};
}

std::vector<Sizes> sizes_of_broadcast(const Op& /*op*/, const SizedNode& node) {
  Sizes sizes;
  for (const Sizes& input : node.inputs) sizes = broadcast_sizes(sizes, input);
  return {sizes};
}

Op with_sizes(const Op& op, std::span<const int64_t> options) {
  return options.empty() ? op : definition_of(op).size_options.write(op, options);
}

std::string_view input_name(const Definition& definition, size_t index) {
  const std::string_view name = definition.inputs[std::min(index, definition.inputs.size() - 1)];
  return name.substr(0, name.find_first_of("?*"));
}

Outputs infer(const Op& op, std::vector<Argument>& inputs) {
  const Definition& definition = definition_of(op);
  return in_context(definition.name(), [&] {
    const size_t declared = definition.inputs.size();
    const bool variadic = declared > 0 && definition.inputs.back().ends_with('*');
    if (!variadic && inputs.size() > declared) {
      invalid("expected at most {} inputs, got {}", declared, inputs.size());
    }
    inputs.resize(std::max(inputs.size(), declared));
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].present()) continue;
      const std::string_view declaration = definition.inputs[std::min(i, declared - 1)];
      if (!declaration.ends_with('?') && !declaration.ends_with("?*")) {
        invalid("{}: expected a tensor, got nothing", input_name(definition, i));
      }
    }
    return definition.infer == nullptr ? infer_composite(op, inputs) : definition.infer(op, inputs);
  });
}

Outputs infer_stored(const Op& op, std::vector<Argument>& inputs, DataType stored) {
  const auto is_narrow = [](const TensorInfo& info) { return info.type == DataType::bf16; };
  if ((stored != DataType::bf16 && std::none_of(inputs.begin(), inputs.end(), is_narrow)) ||
      !definition_of(op).computes_in_f32) {
    return infer(op, inputs);
  }
  std::vector<Argument> wide = inputs;
  for (Argument& input : wide) {
    if (is_narrow(input)) input.type = DataType::f32;
  }
  Outputs outputs = infer(op, wide);
  inputs.resize(wide.size());
  outputs[0].type = stored;
  return outputs;
}

}  // namespace foveal::ops
