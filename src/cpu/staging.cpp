#include "cpu/staging.hpp"

#include <memory_resource>

#include "cpu/engines/copy.hpp"
#include "cpu/families.hpp"

namespace foveal::cpu {

namespace {

void restate(Argument& argument, const TensorInfo& info) {
  static_cast<TensorInfo&>(argument) = info;
}

bool is_restated(const TensorInfo& given, const TensorInfo& wanted) {
  return wanted.present() && wanted != given;
}

class StagedKernel final : public Kernel {
 public:
  // `given` has the inputs and then the outputs as they were.
  StagedKernel(std::unique_ptr<Kernel> kernel, std::span<const TensorInfo> given, Request& wanted)
      : kernel_(std::move(kernel)), has_few_operands_(given.size() <= few_operands) {
    // These come first, so that it finds its own where it expects them.
    reserve<std::byte>(kernel_->shared_bytes());
    reserve<std::byte>(kernel_->worker_bytes(), kernel_->workers());
    if (!has_few_operands_) operands_ = reserve<Operand>(std::ssize(given));
    for (size_t i = 0; i < wanted.inputs.size(); ++i) {
      const TensorInfo& from = given[i];
      const TensorInfo to = wanted.inputs[i];
      if (!is_restated(from, to)) continue;
      if (wanted.inputs[i].constant.present()) {
        const Tensor constant = wanted.consume(i);
        const auto create = [&] {
          const std::string key = fmt::format("as {} {}", to.type, to.strides);
          return std::make_shared<const Tensor>(
              wanted.weights.get(constant, key, [&] { return restated(wanted, constant, to); }));
        };
        // The order of up to eight axes fits in one number.
        int64_t order = 0;
        for (const int64_t axis : memory_order(to)) order = order * max_rank + axis;
        constants_.emplace_back(
            i, wanted.created({"restated", {int64_t(i), int64_t(to.type), order}}, create));
      } else {
        inputs_.push_back({i, {isa_of(wanted), from, to}, reserve<std::byte>(extent_of(to).end)});
      }
    }
    const std::span given_outputs = given.subspan(wanted.inputs.size());
    for (size_t i = 0; i < given_outputs.size(); ++i) {
      const TensorInfo& from = wanted.outputs[i];
      if (is_restated(given_outputs[i], from)) {
        outputs_.push_back(
            {i, {isa_of(wanted), from, given_outputs[i]}, reserve<std::byte>(extent_of(from).end)});
      }
    }
  }

  bool is_only_loops() const override { return has_few_operands_ && kernel_->is_only_loops(); }

  void run(const RunContext& context) const override {
    std::array<Operand, few_operands> few;
    Operand* inputs = has_few_operands_ ? few.data() : operands_.in(context);
    Operand* outputs =
        std::uninitialized_copy(context.inputs.begin(), context.inputs.end(), inputs);
    std::uninitialized_copy(context.outputs.begin(), context.outputs.end(), outputs);
    for (const auto& [index, constant] : constants_) inputs[index] = Operand::of(*constant);
    for (const Stage& stage : inputs_) {
      inputs[stage.index].data = stage.buffer.in(context);
      stage.copy.run(context.executor, context.input(stage.index), stage.buffer.in(context));
    }
    for (const Stage& stage : outputs_) outputs[stage.index].data = stage.buffer.in(context);
    kernel_->run({{inputs, context.inputs.size()},
                  {outputs, context.outputs.size()},
                  context.scratch,
                  context.executor});
    for (const Stage& stage : outputs_) {
      stage.copy.run(context.executor, stage.buffer.in(context), context.output(stage.index));
    }
  }

 private:
  static constexpr size_t few_operands = 8;

  struct Stage {
    size_t index;
    StridedCopy copy;
    Scratch<std::byte> buffer;
  };

  std::unique_ptr<Kernel> kernel_;
  bool has_few_operands_;
  Scratch<Operand> operands_;
  std::vector<std::pair<size_t, std::shared_ptr<const Tensor>>> constants_;
  std::vector<Stage> inputs_;
  std::vector<Stage> outputs_;
};

}  // namespace

void want_type(Argument& argument, DataType type) {
  if (argument.present() && argument.type != type) {
    restate(argument, packed_in_order({type, argument.shape}, memory_order(argument)));
  }
}

void want_f32(Argument& argument) { want_type(argument, DataType::f32); }

void want_order(Argument& argument, const Dims& order) {
  if (argument.present()) restate(argument, packed_in_order(argument, order));
}

void want_dense(Argument& argument) { want_order(argument, identity_order(argument.rank())); }

void want_contiguous_axis(Argument& argument, int axis) {
  if (!argument.present() || argument.shape[axis] == 1 || argument.strides[axis] == 1) return;
  Dims order = memory_order(argument);
  int64_t* place = std::find(order.begin(), order.end(), axis);
  std::rotate(place, place + 1, order.end());
  want_order(argument, order);
}

Tensor restated(const Request& request, const Tensor& constant, const TensorInfo& wanted) {
  if (constant.info() == wanted) return constant;
  Tensor result(wanted);
  StridedCopy(isa_of(request), constant.info(), wanted)
      .run(request.backend.executor(), constant.raw_data(), result.raw_data());
  return result;
}

std::unique_ptr<Kernel> configure_with_staging(const Implementation& chosen, Request& request) {
  // A model comes here for each new size, so the usual few are not allocated.
  std::array<std::byte, 8 * sizeof(TensorInfo)> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  std::pmr::vector<TensorInfo> given(&memory);
  given.reserve(request.inputs.size() + request.outputs.size());
  given.insert(given.end(), request.inputs.begin(), request.inputs.end());
  given.insert(given.end(), request.outputs.begin(), request.outputs.end());
  std::unique_ptr<Kernel> kernel = chosen.configure(request);
  const auto unchanged = [](const TensorInfo& after, const TensorInfo& before) {
    return !is_restated(before, after);
  };
  if (std::equal(request.inputs.begin(), request.inputs.end(), given.begin(), unchanged) &&
      std::equal(request.outputs.rbegin(), request.outputs.rend(), given.rbegin(), unchanged)) {
    return kernel;
  }
  return std::make_unique<StagedKernel>(std::move(kernel), given, request);
}

}  // namespace foveal::cpu
