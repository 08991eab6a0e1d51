#include "runtime/composite.hpp"

#include "core/strides.hpp"
#include "foveal/ops/movement.hpp"
#include "ops/definition.hpp"
#include "runtime/configure.hpp"

namespace foveal {

namespace {

class CompositeKernel final : public Kernel, private ops::Composer {
 public:
  explicit CompositeKernel(Request& request) : backend_(request.backend) {
    ops::Terms inputs;
    for (size_t i = 0; i < request.inputs.size(); ++i) {
      inputs.push_back(request.inputs[i].present()
                           ? ops::Term(*this, declare({request.inputs[i], Base::input, i}))
                           : ops::Term());
    }
    const ops::Terms results = ops::definition_of(request.op).decompose(request.op, *this, inputs);
    for (size_t i = 0; i < results.size(); ++i) {
      deliver(results[i].value(), {request.outputs[i], Base::output, i}, results.size() == 1);
    }

    int64_t most_scratch = 0;
    int64_t most_operands = 0;
    for (Step& step : steps_) {
      Request part{step.op, {}, {}, request.backend, request.weights, request.trims_lists};
      for (const Value input : step.inputs) {
        part.inputs.push_back(input.present() ? example(input) : Argument());
      }
      for (const Value output : step.outputs) part.outputs.emplace_back(example(output));
      for (auto* arguments : {&part.inputs, &part.outputs}) {
        for (Argument& argument : *arguments) argument.on_host = !backend_.has_own_memory();
      }
      step.kernel = configure(part);
      most_scratch = std::max(most_scratch, step.kernel.scratch_bytes());
      most_operands = std::max(most_operands, std::ssize(step.inputs) + std::ssize(step.outputs));
    }
    kernel_scratch_ = reserve<std::byte>(most_scratch);
    operands_ = reserve<Operand>(most_operands);
  }

  void run(const RunContext& context) const override {
    const auto locate = [&](Value value) {
      return value.present() ? address(context, places_[value.id]) : Operand();
    };
    for (const Step& step : steps_) {
      Operand* inputs = operands_.in(context);
      Operand* outputs = std::transform(step.inputs.begin(), step.inputs.end(), inputs, locate);
      Operand* end = std::transform(step.outputs.begin(), step.outputs.end(), outputs, locate);
      step.kernel.run({{inputs, outputs},
                       {outputs, end},
                       step.kernel.scratch_at(kernel_scratch_.in(context)),
                       context.executor,
                       context.faults});
    }
  }

  bool logs_faults() const override {
    return std::any_of(steps_.begin(), steps_.end(),
                       [](const Step& step) { return step.kernel.logs_faults(); });
  }

 private:
  enum class Base { input, output, held, scratch };

  struct Place {
    TensorInfo info;
    Base base;
    // In scratch memory, the value that the place was reserved for.
    size_t index = 0;
    int64_t offset = 0;
  };

  struct Step {
    Op op;
    std::vector<Value> inputs;
    std::vector<Value> outputs = {};
    ConfiguredKernel kernel = {};
  };

  Value declare(Place place) {
    places_.push_back(std::move(place));
    return {static_cast<int>(places_.size()) - 1};
  }

  std::vector<Value> add(const Op& op, const std::vector<Value>& inputs,
                         const Sizes& /*options*/) override {
    std::vector<Argument> arguments;
    for (const Value input : inputs) {
      arguments.push_back(input.present() ? example(input) : Argument());
    }
    const ops::Outputs outputs = ops::infer(op, arguments);
    const auto view_of = ops::definition_of(op).view;
    if (const auto view =
            view_of != nullptr ? view_of(op, arguments[0], outputs[0].shape) : std::nullopt) {
      Place place = places_[inputs[0].id];
      place.info = outputs[0].with_strides(view->strides);
      place.offset += view->offset * size_of(place.info.type);
      return {declare(place)};
    }
    Step& step = steps_.emplace_back(Step{op, inputs});
    step.inputs.resize(arguments.size());
    for (const TensorInfo& output : outputs) {
      step.outputs.push_back(backend_.has_own_memory()
                                 ? hold(on_device(output))
                                 : declare({output, Base::scratch, places_.size(),
                                            reserve<std::byte>(output.bytes()).offset}));
    }
    return step.outputs;
  }

  Tensor on_device(const TensorInfo& info) { return {info, backend_.allocate(info.bytes()), true}; }

  Value hold(const Tensor& tensor) {
    held_.push_back(tensor);
    return declare({tensor.info(), Base::held, held_.size() - 1});
  }

  Value constant(const Tensor& values) override {
    if (!backend_.has_own_memory()) return hold(values);
    const Tensor copy = on_device(values.info().dense());
    copy.copy_from(values);
    return hold(copy);
  }

  TensorInfo example(Value value) const override { return places_[value.id].info; }

  void deliver(Value result, const Place& output, bool only_output) {
    const Place made = places_[result.id];
    if (only_output && !steps_.empty() && steps_.back().outputs[0] == result) {
      places_[result.id] = output;
    } else if (made.base == Base::scratch && made.index == static_cast<size_t>(result.id) &&
               made.info == output.info) {
      // It is made where it belongs, and its views follow it.
      for (Place& place : places_) {
        if (place.base != Base::scratch || place.index != made.index) continue;
        place = {place.info, Base::output, output.index, place.offset - made.offset};
      }
    } else {
      steps_.push_back(
          {Transpose{identity_order(output.info.rank())}, {result}, {declare(output)}});
    }
  }

  Operand address(const RunContext& context, const Place& place) const {
    switch (place.base) {
      case Base::input: return context.inputs[place.index].advanced(place.offset);
      case Base::output: return context.outputs[place.index].advanced(place.offset);
      case Base::held: return Operand::of(held_[place.index]).advanced(place.offset);
      default: return {context.scratch.shared + place.offset};
    }
  }

  Backend& backend_;
  std::vector<Place> places_;
  std::vector<Tensor> held_;
  std::vector<Step> steps_;
  Scratch<std::byte> kernel_scratch_;
  Scratch<Operand> operands_;
};

}  // namespace

std::unique_ptr<Kernel> configure_composite(Request& request) {
  return std::make_unique<CompositeKernel>(request);
}

}  // namespace foveal
