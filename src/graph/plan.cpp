// Runs a plan.

#include "graph/plan_run.hpp"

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

Operand Plan::Run::resolve(const Schedule::Location& location) const {
  using Kind = Schedule::Location::Kind;
  if (location.layout < 0) return {};
  const auto root = [&]() -> Operand {
    switch (location.kind) {
      case Kind::arena: {
        const int64_t offset = plan.arena_.offsets[location.index];
        if (plan.blocks_.empty()) return {host + offset};
        const int64_t block_bytes = plan.schedule_->arena.block_bytes();
        return {nullptr, workspace.block(offset / block_bytes), offset % block_bytes};
      }
      case Kind::input: return inputs[location.index];
      case Kind::output: return outputs[location.index];
      case Kind::literal: return Operand::of(plan.literals_[location.index]);
      default: return {const_cast<std::byte*>(location.constant)};
    }
  };
  return root().advanced(plan.layouts_.offsets[location.layout]);
}

RunContext Plan::Run::context_of(size_t step, Executor& executor, int worker) const {
  const Schedule::Step& own = plan.schedule_->steps[step];
  std::byte* shared = host + plan.host_arena_bytes();
  std::byte* workers = shared + plan.shared_bytes_;
  const int64_t stride = plan.worker_stride();
  const std::span all(reinterpret_cast<Operand*>(workers + worker * stride),
                      own.input_count + own.output_count);
  const std::span<const Schedule::Location> locations = plan.schedule_->operands_of(own);
  std::transform(locations.begin(), locations.end(), all.begin(),
                 [&](const Schedule::Location& location) { return resolve(location); });
  if (const auto* substitutes = own.is_free ? nullptr : kernels_of(step).substitutes.get()) {
    for (const Substitute& substitute : (*substitutes)[own.member]) {
      all[substitute.input].data = const_cast<std::byte*>(substitute.data);
    }
  }
  return {all.first(own.input_count),
          all.last(own.output_count),
          {shared, workers + plan.operand_bytes(), stride},
          executor,
          {workspace.fault_log(), static_cast<int32_t>(step)}};
}

void Plan::Run::call(size_t step, Executor& executor) const {
  using Clock = std::chrono::steady_clock;
  const LayerObserver& observer = hooks.observer;
  if (hooks.checkpoint) hooks.checkpoint();
  const RunContext context = context_of(step, executor, 0);
  const Clock::time_point start = observer ? Clock::now() : Clock::time_point();
  try {
    if (const ConfiguredKernel* kernel = plan.kernel_of(plan.schedule_->steps[step])) {
      kernel->run(context);
    }
  } catch (const Error& error) {
    fail(error.kind(), "node \"{}\": {}", plan.schedule_->details[step].layer.name, error.what());
  }
  if (!observer) return;
  plan.backend_->finish();
  plan.report(step, context, std::chrono::duration<double>(Clock::now() - start).count(), observer);
}

void Plan::run(std::span<const Operand> inputs, std::span<const Operand> outputs,
               const Selection& steps, const Workspace& workspace, std::byte* host,
               Executor& executor, const Hooks& hooks) const {
  const Run run{*this, inputs, outputs, steps, workspace, host, hooks};
  if (worker_limit_ && !hooks.observer && executor.threads() > 1) return run.walk(executor);
  for (size_t step = 0; step < run.step_count(); ++step) {
    if (hooks.observer ? run.is_wanted(step) : run.has_work(step)) run.call(step, executor);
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
