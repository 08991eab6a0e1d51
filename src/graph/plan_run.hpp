#pragma once

#include "graph/plan.hpp"

namespace foveal::graph {

// One run of a plan: where its tensors are, and how a step is called.
class Plan::Run {
 public:
  const Plan& plan;
  std::span<const Operand> inputs;
  std::span<const Operand> outputs;
  const Selection& selection;
  const Workspace& workspace;
  std::byte* host;
  const Hooks& hooks;

  size_t step_count() const { return plan.schedule_->steps.size(); }
  bool is_wanted(size_t step) const { return selection.empty() || selection[step]; }
  bool has_work(size_t step) const {
    return !plan.schedule_->steps[step].is_free && is_wanted(step);
  }
  // Of a step that has work.
  const Kernels& kernels_of(size_t step) const {
    return *plan.kernels_[plan.schedule_->steps[step].node_class];
  }

  // Its operands are in that worker's memory, until the next call.
  RunContext context_of(size_t step, Executor& executor, int worker) const;
  // On the calling thread, with the hooks.
  void call(size_t step, Executor& executor) const;
  // All the steps, with workers that walk through as many at a time as they can.
  void walk(Executor& executor) const;

 private:
  Operand resolve(const Schedule::Location& location) const;
};

}  // namespace foveal::graph
