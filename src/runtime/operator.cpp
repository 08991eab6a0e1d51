#include "foveal/operator.hpp"

#include "core/strides.hpp"
#include "ops/definition.hpp"
#include "runtime/configure.hpp"
#include "runtime/lists.hpp"

namespace foveal {

namespace {

std::vector<Argument> describe(const std::vector<Tensor>& tensors) {
  return {tensors.begin(), tensors.end()};
}

std::vector<Argument> settle_outputs(const ops::Outputs& inferred,
                                     const std::vector<Argument>& given, bool on_host) {
  std::vector<Argument> outputs = given;
  if (given.empty()) {
    for (const TensorInfo& info : inferred) outputs.emplace_back(info.dense()).on_host = on_host;
  }
  expect(outputs.size() == inferred.size(), "number of outputs", inferred.size(), outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorInfo& output = outputs[i];
    expect(output.dense() == inferred[i].dense(), "out", inferred[i], output);
    expect(!may_overlap_itself(output), "out", "strides that keep its elements apart",
           output.strides);
  }
  return outputs;
}

Request make_request(const Op& op, std::vector<Argument> inputs,
                     const std::vector<Argument>& outputs, const Device& device,
                     WeightCache& weights) {
  const ops::Outputs inferred = ops::infer(op, inputs);
  return in_context(op.name(), [&] {
    Request request{op, inputs,
                    settle_outputs(inferred, outputs, inputs.empty() || inputs[0].on_host),
                    device.backend(), weights};
    for (const auto* arguments : {&request.inputs, &request.outputs}) {
      const bool on_host = std::all_of(arguments->begin(), arguments->end(),
                                       [](const Argument& argument) { return argument.on_host; });
      if (!on_host && !device.backend().has_own_memory()) {
        invalid(
            "the device {} cannot reach a tensor in another device's memory: copy it with "
            "to_host() first",
            device.name());
      }
    }
    return request;
  });
}

// Of two tensors that overlap.
bool is_same_view(const Tensor& a, const Tensor& b) {
  const bool same_place = !a.on_host() || a.raw_data() == b.raw_data();
  return same_place && a.type() == b.type() &&
         a.with_quantization({}).info() == b.with_quantization({}).info();
}

// The first input that an output would overwrite before it is read, or none.
std::optional<size_t> clobbered_input(const ops::Definition& definition,
                                      std::span<const Tensor> inputs,
                                      std::span<const Tensor> outputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool in_place = std::find(definition.in_place.begin(), definition.in_place.end(), i) !=
                          definition.in_place.end();
    for (const Tensor& output : outputs) {
      if (may_overlap(inputs[i], output) && !(in_place && is_same_view(inputs[i], output))) {
        return i;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

struct Operator::State {
  Device device;
  const ops::Definition& definition;
  std::vector<Argument> inputs;
  std::vector<Argument> outputs;
  ConfiguredKernel kernel;
  std::shared_ptr<std::byte> scratch;
  std::vector<Operand> operands;

  Operand bind(const Tensor& tensor, const Argument& configured, std::string_view name) const {
    if (tensor.info() != configured) {
      invalid("{}: configured for {} with strides {}, got {} with strides {}", name, configured,
              configured.strides, tensor.info(), tensor.strides());
    }
    const auto place = [](bool on_host) {
      return on_host ? "a tensor on the host" : "a tensor on the device";
    };
    expect(tensor.on_host() == configured.on_host, name, place(configured.on_host),
           place(tensor.on_host()));
    if (!tensor.on_host() && !tensor.device_memory()->belongs_to(device.backend())) {
      invalid("{}: the tensor is on another device", name);
    }
    return Operand::of(tensor);
  }
};

Status validate(const Op& op, const std::vector<Argument>& inputs, const Device& device) {
  try {
    WeightCache weights;
    choose_implementation(make_request(op, inputs, {}, device, weights));
    return {};
  } catch (const Error& error) {
    return Status(error);
  }
}

Operator::Operator(const Op& op, const std::vector<Argument>& inputs, const Device& device,
                   const std::vector<Argument>& outputs)
    : Operator(op, inputs, device, outputs, false) {}

Operator::Operator(const Op& op, const std::vector<Argument>& inputs, const Device& device,
                   const std::vector<Argument>& outputs, bool trims_lists) {
  WeightCache weights;
  Request request = make_request(op, inputs, outputs, device, weights);
  request.trims_lists = trims_lists;
  for (const Argument& output : request.outputs) {
    if (outputs.empty() && output.on_host) {
      in_context(op.name(), [&] { expect_room(output.bytes()); });
    }
  }
  state_ = std::make_unique<State>(
      State{device, ops::definition_of(op), request.inputs, request.outputs});
  state_->kernel = configure(request);
  state_->scratch = allocate(state_->kernel.scratch_bytes());
  state_->operands.resize(request.inputs.size() + request.outputs.size());
}

Operator::Operator(Operator&&) noexcept = default;
Operator& Operator::operator=(Operator&&) noexcept = default;
Operator::~Operator() = default;

const TensorInfo& Operator::output_info(size_t index) const {
  expect(index < state_->outputs.size(), "output index", "that of an output", index);
  return state_->outputs[index];
}

std::string Operator::kernel_name() const { return std::string(state_->kernel.name); }

int64_t Operator::scratch_bytes() const { return state_->kernel.scratch_bytes(); }

std::vector<Tensor> Operator::make_outputs() const {
  std::vector<Tensor> outputs;
  for (const Argument& output : state_->outputs) {
    outputs.push_back(output.on_host ? Tensor(output) : Tensor(output, state_->device));
  }
  return outputs;
}

void Operator::run(std::span<const Tensor> inputs, std::span<const Tensor> outputs) {
  State& state = *state_;
  const size_t count = state.inputs.size();
  in_context(state.definition.name(), [&] {
    if (inputs.size() > count) invalid("expected at most {} inputs, got {}", count, inputs.size());
    expect(outputs.size() == state.outputs.size(), "number of outputs", state.outputs.size(),
           outputs.size());
    const Tensor absent;
    for (size_t i = 0; i < count; ++i) {
      const Tensor& given = i < inputs.size() ? inputs[i] : absent;
      const Tensor& constant = state.inputs[i].constant;
      state.operands[i] = state.bind(constant.present() ? constant : given, state.inputs[i],
                                     ops::input_name(state.definition, i));
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      expect(outputs[i].is_writable(), "out", "a writable tensor", "a read-only one");
      state.operands[count + i] = state.bind(outputs[i], state.outputs[i], "out");
    }
    if (const std::optional<size_t> input = clobbered_input(state.definition, inputs, outputs)) {
      invalid("out: it overlaps the input {}", ops::input_name(state.definition, *input));
    }
  });
  const std::span<const Operand> operands = state.operands;
  state.kernel.run({operands.first(count), operands.subspan(count),
                    state.kernel.scratch_at(state.scratch.get()),
                    state.device.backend().executor()});
}

std::vector<Tensor> compute(const Op& op, const std::vector<Tensor>& inputs, const Device& device) {
  Operator configured(op, describe(inputs), device);
  std::vector<Tensor> outputs = configured.make_outputs();
  configured.run(inputs, outputs);
  return outputs;
}

KeyPoints compute_list(const Op& op, const std::vector<Tensor>& inputs, const Device& device) {
  Operator configured(op, describe(inputs), device, {}, true);
  const std::vector<Tensor> outputs = configured.make_outputs();
  configured.run(inputs, outputs);
  const int64_t room = outputs[0].shape()[0];
  const int64_t count = outputs[1].to_vector<int64_t>()[0];
  const Tensor used = outputs[0].to_host().sliced(0, 0, std::min(count, room));
  // A short list must not keep all that room alive.
  return {count < room / 4 ? used.clone() : used, count};
}

void compute_into(const Op& op, const std::vector<Tensor>& inputs,
                  const std::vector<Tensor>& outputs, const Device& device) {
  std::vector<Tensor> safe = inputs;
  while (const std::optional<size_t> input =
             clobbered_input(ops::definition_of(op), safe, outputs)) {
    safe[*input] = safe[*input].clone();
  }
  Operator(op, describe(safe), device, describe(outputs)).run(safe, outputs);
}

}  // namespace foveal
