// Makes a plan for new sizes.

#include "foveal/ops/movement.hpp"
#include "graph/literals.hpp"
#include "graph/plan.hpp"
#include "ops/checks.hpp"

namespace foveal::graph {

namespace {

bool have_same_keys(const std::vector<Substitute>& a, const std::vector<Substitute>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const auto& one, const auto& other) {
    return one.input == other.input && one.key == other.key;
  });
}

}  // namespace

// Without the constants' values. One request serves the whole plan, which spares its allocations.
void Plan::describe(const Schedule::Step& step, Request& request) const {
  request.op = layouts_.ops[schedule_->classes[step.node_class].op];
  request.inputs.clear();
  request.outputs.clear();
  const bool on_host = !backend_->has_own_memory();
  for (const Schedule::Location& operand : schedule_->operands_of(step)) {
    auto& list = std::ssize(request.inputs) < step.input_count ? request.inputs : request.outputs;
    if (operand.layout < 0) {
      list.emplace_back();
    } else {
      list.emplace_back(layouts_.infos[operand.layout]).on_host = on_host;
    }
  }
}

void Plan::validate(const Schedule::Step& step, Request& request) const {
  describe(step, request);
  const ops::Outputs inferred =
      ops::infer_stored(request.op, request.inputs, request.outputs[0].type);
  for (size_t i = 0; i < inferred.size(); ++i) {
    ops::expect_shape(request.outputs[i], inferred[i].shape, "result");
    // Configuring takes time and memory in proportion, so what could never run is refused first.
    if (!backend_->has_own_memory() && !step.is_free) expect_room(inferred[i].bytes());
  }
}

Plan::Kernels Plan::make_kernels(const Schedule::NodeClass& node_class, const Kernels* previous,
                                 Request& request, const Consumed& consumed) const {
  Kernels kernels;
  std::vector<std::vector<Substitute>> substitutes;
  for (const int index : node_class.steps) {
    const Schedule::Step& step = schedule_->steps[index];
    const Schedule::Details& details = schedule_->details[index];
    const bool is_first = step.member == 0;
    ConfiguredKernel kernel = in_node_context(details.layer.name, [&] {
      is_first ? validate(step, request) : describe(step, request);
      if (step.is_free) return ConfiguredKernel();
      for (const auto& [input, values] : details.constants) {
        request.inputs[input].constant = values;
        request.inputs[input].on_host = true;
      }
      request.creations = &schedule_->creations[index];
      request.substitutes = &substitutes.emplace_back();
      request.reads_constants = false;
      return configure(request);
    });
    if (step.is_free) return kernels;
    if (is_first) kernels.is_shared = !request.reads_constants;
    if (kernel.kernel) {
      kernels.shared_bytes = std::max(kernels.shared_bytes, kernel.kernel->shared_bytes());
      kernels.worker_bytes = std::max(kernels.worker_bytes, kernel.kernel->worker_bytes());
    }
    kernels.logs_faults = kernels.logs_faults || kernel.logs_faults();
    if (is_first || !kernels.is_shared) {
      kernels.members.push_back(std::move(kernel));
      kernels.loops = count_loops_of(kernels, step);
    }

    // The other nodes are configured only to create what they lack, and to keep what they read.
    if (is_first && kernels.is_shared && previous != nullptr && previous->is_shared &&
        have_same_keys(substitutes[0], previous->substitutes ? previous->substitutes->front()
                                                             : std::vector<Substitute>())) {
      kernels.substitutes = previous->substitutes;
      return kernels;
    }
    for (const auto& [input, values] : details.constants) {
      if (request.inputs[input].present()) {
        if (node_class.has_discardable) request.weights.keep(values);
      } else if (consumed) {
        consumed(index, input);
      }
    }
    if (kernels.is_shared && substitutes[0].empty() && !node_class.has_discardable) break;
  }
  if (std::any_of(substitutes.begin(), substitutes.end(),
                  [](const auto& own) { return !own.empty(); })) {
    kernels.substitutes = std::make_shared<const decltype(substitutes)>(std::move(substitutes));
  }
  return kernels;
}

// With those of its latest member.
std::optional<LoopCount> Plan::count_loops_of(const Kernels& kernels,
                                              const Schedule::Step& step) const {
  if (!has_several_workers(*backend_) || (kernels.members.size() > 1 && !kernels.loops)) {
    return std::nullopt;
  }
  const LoopCount before = kernels.loops.value_or(LoopCount());
  const Kernel* kernel = kernels.members.back().kernel.get();
  if (kernel == nullptr) return before;
  if (!kernel->is_only_loops()) return std::nullopt;
  // Nothing is read there. No input is where an output is, so no copy is left out.
  std::array<std::byte, 2> nowhere{};
  std::vector<Operand> operands(step.input_count + step.output_count, {&nowhere[1]});
  std::fill_n(operands.begin(), step.input_count, Operand{nowhere.data()});
  const LoopCount own = count_loops(backend_->executor(), [&](Executor& counter) {
    kernel->run({std::span(operands).first(step.input_count),
                 std::span(operands).last(step.output_count), kernel->scratch_at(nowhere.data()),
                 counter});
  });
  return LoopCount{std::max(before.loops, own.loops), before.is_wide || own.is_wide};
}

void Plan::make_literals(const Sizing& sizing, const Plan* previous) {
  for (const auto& [layout, elements] : schedule_->literals) {
    if (previous != nullptr && std::none_of(elements.begin(), elements.end(),
                                            [&](int index) { return sizing.is_new[index]; })) {
      literals_.push_back(previous->literals_[literals_.size()]);
      continue;
    }
    const Tensor values = tensor_of(layouts_.infos[layout], values_at(elements, sizing.values));
    if (backend_->has_own_memory()) {
      literals_.emplace_back(values.info(), backend_->allocate(values.info().bytes()), true)
          .copy_from(values);
    } else {
      literals_.push_back(values);
    }
  }
}

void Plan::measure_blocks() {
  const int64_t block_bytes = schedule_->arena.block_bytes();
  for (size_t i = 0; i < arena_.offsets.size(); ++i) {
    const size_t block = arena_.offsets[i] / block_bytes;
    blocks_.resize(std::max(blocks_.size(), block + 1));
    blocks_[block] = std::max(blocks_[block], arena_.offsets[i] % block_bytes + arena_.sizes[i]);
  }
}

std::optional<Plan> Plan::resize(const Schedule& schedule, const Sizing& sizing,
                                 const Plan* previous, const Consumed& consumed) {
  std::optional<Layouts::Sized> layouts = schedule.layouts.resize(
      sizing.values, sizing.is_new, previous != nullptr ? &previous->layouts_ : nullptr);
  if (!layouts) return std::nullopt;
  Plan plan(schedule, sizing.backend, std::move(*layouts));
  const auto is_new = [&](const Schedule::Location& operand) {
    return operand.layout >= 0 && plan.layouts_.is_new[operand.layout];
  };
  Request request{Reshape(), {}, {}, sizing.backend, sizing.weights};
  plan.kernels_.reserve(schedule.classes.size());
  for (const Schedule::NodeClass& node_class : schedule.classes) {
    const auto operands = schedule.operands_of(schedule.steps[node_class.steps[0]]);
    const bool is_kept = previous != nullptr && !plan.layouts_.is_new_op[node_class.op] &&
                         std::none_of(operands.begin(), operands.end(), is_new);
    const Kernels& kernels = *plan.kernels_.emplace_back(
        is_kept
            ? previous->kernels_[plan.kernels_.size()]
            : std::make_shared<const Kernels>(plan.make_kernels(
                  node_class,
                  previous != nullptr ? previous->kernels_[plan.kernels_.size()].get() : nullptr,
                  request, consumed)));
    plan.shared_bytes_ = std::max(plan.shared_bytes_, kernels.shared_bytes);
    plan.worker_bytes_ = std::max(plan.worker_bytes_, kernels.worker_bytes);
    if (kernels.loops) {
      plan.loops_ += kernels.loops->loops * std::ssize(node_class.steps);
      if (kernels.loops->is_wide && !plan.worker_limit_) {
        plan.worker_limit_ = std::make_unique<WorkerLimit>(plan.workers_);
      }
    }
    plan.logs_faults_ = plan.logs_faults_ || kernels.logs_faults;
  }
  plan.make_literals(sizing, previous);
  plan.arena_ =
      schedule.arena.resize(sizing.values, previous != nullptr ? &previous->arena_ : nullptr);
  if (sizing.backend.has_own_memory()) plan.measure_blocks();
  return plan;
}

}  // namespace foveal::graph
