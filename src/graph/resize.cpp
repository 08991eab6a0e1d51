// Makes a plan for new sizes.

#include "graph/literals.hpp"
#include "graph/plan.hpp"
#include "ops/checks.hpp"

namespace foveal::graph {

// Validated, and without the constants' values.
Request Plan::request_for(const Schedule::NodeClass& node_class, const Sizing& sizing) const {
  const Schedule::Step& step = schedule_->steps[node_class.steps[0]];
  Request request{layouts_.ops[node_class.op], {}, {}, sizing.backend, sizing.weights};
  request.inputs.reserve(step.input_count);
  const bool on_host = !sizing.backend.has_own_memory();
  for (const Schedule::Location& operand : schedule_->operands_of(step)) {
    auto& list = std::ssize(request.inputs) < step.input_count ? request.inputs : request.outputs;
    if (operand.layout < 0) {
      list.emplace_back();
    } else {
      list.emplace_back(layouts_.infos[operand.layout]).on_host = on_host;
    }
  }
  const ops::Outputs inferred = ops::infer(request.op, request.inputs);
  for (size_t i = 0; i < inferred.size(); ++i) {
    ops::expect_shape(request.outputs[i], inferred[i].shape, "result");
    // Configuring takes time and memory in proportion, so what could never run is refused first.
    if (on_host && !step.is_free) expect_room(inferred[i].bytes());
  }
  return request;
}

Plan::Kernels Plan::make_kernels(const Schedule::NodeClass& node_class, const Sizing& sizing,
                                 const Consumed& consumed) const {
  const auto in_node = [&](int step, const auto& work) {
    return in_node_context(schedule_->details[step].layer.name, work);
  };
  Request common = in_node(node_class.steps[0], [&] { return request_for(node_class, sizing); });
  Kernels kernels;
  if (const auto flops = ops::definition_of(common.op).flops) {
    kernels.flops = flops(common.op, common.inputs, common.outputs[0].shape);
  }
  if (schedule_->steps[node_class.steps[0]].is_free) return kernels;

  std::optional<Request> request;
  for (const int step : node_class.steps) {
    const auto& constants = schedule_->details[step].constants;
    if (!request || request->reads_constants) {
      request.emplace(step == node_class.steps.back() ? std::move(common) : Request(common));
      request->creations = &schedule_->creations[step];
      for (const auto& [input, values] : constants) {
        request->inputs[input].constant = values;
        request->inputs[input].on_host = true;
      }
      // Another node's kernel may have read none, but this one's must then be its own too.
      request->reads_constants = !kernels.members.empty();
      const ConfiguredKernel& kernel =
          kernels.members.emplace_back(in_node(step, [&] { return configure(*request); }));
      kernels.scratch_bytes = std::max(kernels.scratch_bytes, kernel.scratch_bytes());
      kernels.logs_faults = kernels.logs_faults || kernel.logs_faults();
    } else if (!node_class.has_discardable) {
      break;
    }
    for (const auto& [input, values] : constants) {
      if (request->inputs[input].present()) {
        if (node_class.has_discardable) sizing.weights.keep(values);
      } else if (consumed) {
        consumed(step, input);
      }
    }
  }
  return kernels;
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
  plan.kernels_.reserve(schedule.classes.size());
  for (const Schedule::NodeClass& node_class : schedule.classes) {
    const auto operands = schedule.operands_of(schedule.steps[node_class.steps[0]]);
    const bool is_kept = previous != nullptr && !plan.layouts_.is_new_op[node_class.op] &&
                         std::none_of(operands.begin(), operands.end(), is_new);
    const Kernels& kernels = *plan.kernels_.emplace_back(
        is_kept ? previous->kernels_[plan.kernels_.size()]
                : std::make_shared<const Kernels>(plan.make_kernels(node_class, sizing, consumed)));
    plan.scratch_bytes_ = std::max(plan.scratch_bytes_, kernels.scratch_bytes);
    plan.logs_faults_ = plan.logs_faults_ || kernels.logs_faults;
  }
  plan.make_literals(sizing, previous);
  plan.arena_ =
      schedule.arena.resize(sizing.values, previous != nullptr ? &previous->arena_ : nullptr);
  if (sizing.backend.has_own_memory()) plan.measure_blocks();
  return plan;
}

}  // namespace foveal::graph
