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
  std::vector<Value> add(const Op& op, const std::vector<Value>& inputs) override {
    std::vector<Argument> arguments;
    for (const Value input : inputs) {
      arguments.push_back(input.present() ? info(input) : Argument());
    }
    std::vector<Value> outputs;
    for (const TensorInfo& output : infer(op, arguments)) outputs.push_back(declare(output));
    return outputs;
  }
  Value constant(const Tensor& values) override { return declare(values.info()); }
  TensorInfo info(Value value) const override { return infos_[value.id]; }

  Value declare(const TensorInfo& info) {
    infos_.push_back(info.dense());
    return {info.present() ? static_cast<int>(infos_.size()) - 1 : -1};
  }

 private:
  std::vector<TensorInfo> infos_;
};

Outputs infer_composite(const Definition& definition, const Op& op, Inputs inputs) {
  Inferrer inferrer;
  Terms terms;
  for (const Argument& input : inputs) terms.emplace_back(inferrer, inferrer.declare(input));
  Outputs outputs;
  for (const Term& result : definition.decompose(op, inferrer, terms)) {
    outputs.push_back(result.info());
  }
  return outputs;
}

}  // namespace

const Definitions& all_definitions() {
  return computed_once([] {
    return concatenated({
        convolution_chain_ops(),
        convolution_ops(),
        detection_ops(),
        detection_post_process_ops(),
        elementwise_ops(),
        fourier_ops(),
        keypoint_ops(),
        matmul_ops(),
        movement_ops(),
        normalization_ops(),
        pad_ops(),
        pooling_ops(),
        positional_layer_ops(),
        prepare_image_ops(),
        prior_box_ops(),
        quantized_ops(),
        rearrangement_ops(),
        recurrent_ops(),
        reduction_ops(),
        region_ops(),
        resize_ops(),
        roi_align_ops(),
        selection_ops(),
        softmax_ops(),
        vision_ops(),
    });
  });
}

const Definition& definition_of(const Op& op) {
  const auto& by_name = computed_once([] {
    std::unordered_map<std::string_view, const Definition*> index;
    for (const Definition& definition : all_definitions()) index[definition.name] = &definition;
    return index;
  });
  const auto found = by_name.find(op.name());
  if (found == by_name.end()) unsupported("there is no operator named \"{}\"", op.name());
  return *found->second;
}

std::string_view input_name(const Definition& definition, size_t index) {
  const std::string_view name = definition.inputs[std::min(index, definition.inputs.size() - 1)];
  return name.substr(0, name.find_first_of("?*"));
}

Outputs infer(const Op& op, std::vector<Argument>& inputs) {
  const Definition& definition = definition_of(op);
  return in_context(definition.name, [&] {
    const size_t declared = definition.inputs.size();
    const bool variadic = declared > 0 && definition.inputs.back().ends_with('*');
    if (!variadic && inputs.size() > declared) {
      invalid("expected at most {} inputs, got {}", declared, inputs.size());
    }
    inputs.resize(std::max(inputs.size(), declared));
    for (size_t i = 0; i < inputs.size(); ++i) {
      const bool optional =
          definition.inputs[std::min(i, declared - 1)].find('?') != std::string_view::npos;
      expect(optional || inputs[i].present(), input_name(definition, i), "a tensor", "nothing");
    }
    return definition.infer == nullptr ? infer_composite(definition, op, inputs)
                                       : definition.infer(op, inputs);
  });
}

}  // namespace foveal::ops
