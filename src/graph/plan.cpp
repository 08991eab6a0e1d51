// Runs a plan.

#include "graph/plan.hpp"

#include <chrono>

#include "core/strides.hpp"
#include "ops/definition.hpp"

namespace foveal::graph {

const ConfiguredKernel* Plan::kernel_of(const Schedule::Step& step) const {
  if (step.is_free) return nullptr;
  const std::vector<ConfiguredKernel>& members = kernels_[step.node_class]->members;
  return &members[members.size() == 1 ? 0 : step.member];
}

int64_t Plan::flops_of(const Schedule::Step& step) const {
  const Op& op = layouts_.ops[schedule_->classes[step.node_class].op];
  const auto flops = ops::definition_of(op).flops;
  std::vector<Argument> operands;
  for (const Schedule::Location& operand : schedule_->operands_of(step)) {
    operands.push_back(operand.layout < 0 ? Argument() : layouts_.infos[operand.layout]);
  }
  return flops != nullptr ? flops(op, std::span(operands).first(step.input_count),
                                  operands[step.input_count].shape)
                          : 0;
}

void Plan::run(std::span<const Operand> inputs, std::span<const Operand> outputs,
               const Selection& steps, const Workspace& workspace, std::byte* host,
               Executor& executor, const Hooks& hooks) const {
  using Kind = Schedule::Location::Kind;
  const LayerObserver& observer = hooks.observer;
  const bool on_host = !backend_->has_own_memory();
  const int64_t block_bytes = schedule_->arena.block_bytes();
  std::byte* scratch = host + host_arena_bytes();
  auto* operands = reinterpret_cast<Operand*>(scratch + scratch_bytes_);
  const auto root_of = [&](const Schedule::Location& location) -> Operand {
    switch (location.kind) {
      case Kind::arena: {
        const int64_t offset = arena_.offsets[location.index];
        return on_host
                   ? Operand{host + offset}
                   : Operand{nullptr, workspace.block(offset / block_bytes), offset % block_bytes};
      }
      case Kind::input: return inputs[location.index];
      case Kind::output: return outputs[location.index];
      case Kind::literal: return Operand::of(literals_[location.index]);
      default: return {const_cast<std::byte*>(location.constant)};
    }
  };
  const auto resolve = [&](const Schedule::Location& location) {
    return location.layout < 0 ? Operand()
                               : root_of(location).advanced(layouts_.offsets[location.layout]);
  };
  using Clock = std::chrono::steady_clock;
  for (size_t i = 0; i < schedule_->steps.size(); ++i) {
    const Schedule::Step& step = schedule_->steps[i];
    if ((step.is_free && !observer) || (!steps.empty() && !steps[i])) continue;
    if (hooks.checkpoint) hooks.checkpoint();
    const std::span<const Schedule::Location> locations = schedule_->operands_of(step);
    const std::span all(operands,
                        std::transform(locations.begin(), locations.end(), operands, resolve));
    if (const auto* substitutes =
            step.is_free ? nullptr : kernels_[step.node_class]->substitutes.get()) {
      for (const Substitute& own : (*substitutes)[step.member]) {
        all[own.input].data = const_cast<std::byte*>(own.data);
      }
    }
    const RunContext context{all.first(step.input_count),
                             all.last(step.output_count),
                             scratch,
                             executor,
                             {workspace.fault_log(), static_cast<int32_t>(i)}};
    const Clock::time_point start = observer ? Clock::now() : Clock::time_point();
    try {
      if (const ConfiguredKernel* kernel = kernel_of(step)) kernel->run(context);
    } catch (const Error& error) {
      fail(error.kind(), "node \"{}\": {}", schedule_->details[i].layer.name, error.what());
    }
    if (!observer) continue;
    backend_->finish();
    report(i, context, std::chrono::duration<double>(Clock::now() - start).count(), observer);
  }
  if (logs_faults_) raise_fault(workspace);
}

void Plan::report(size_t step, const RunContext& context, double seconds,
                  const LayerObserver& observer) const {
  const Schedule::Step& own = schedule_->steps[step];
  const ConfiguredKernel* kernel = kernel_of(own);
  Layer layer = schedule_->details[step].layer;
  layer.kernel = kernel != nullptr ? kernel->name : "view";
  layer.seconds = kernel != nullptr && kernel->kernel ? seconds : 0;
  layer.flops = kernel != nullptr ? flops_of(own) : 0;
  for (const std::string& name : schedule_->details[step].output_names) {
    const size_t index = layer.outputs.size();
    const TensorInfo& info =
        layouts_.infos[schedule_->operands_of(own)[own.input_count + index].layout];
    const Operand& place = context.outputs[index];
    if (place.memory == nullptr) {
      layer.outputs.add(name, Tensor::view(info, static_cast<const std::byte*>(place.data)));
      continue;
    }
    const Tensor copy(info);
    const Extent extent = extent_of(info);
    place.memory->read(copy.raw_data() + extent.begin, extent.end - extent.begin,
                       place.offset + extent.begin);
    layer.outputs.add(name, copy);
  }
  observer(layer);
}

void Plan::raise_fault(const Workspace& workspace) const {
  if (const std::optional<Fault> fault = backend_->take_fault(*workspace.fault_log())) {
    fail(fault->error.kind(), "node \"{}\": {}: {}", schedule_->details.at(fault->step).layer.name,
         kernel_of(schedule_->steps[fault->step])->op, fault->error.what());
  }
}

}  // namespace foveal::graph
