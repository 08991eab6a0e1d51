#include "graph/session.hpp"

namespace foveal::graph {

namespace {

bool is_fixed(const Port& port) {
  return port.shape && std::count(port.shape->begin(), port.shape->end(), any_size) == 0;
}

std::vector<std::string> names_of_slots(const Blueprint& blueprint) {
  std::vector<std::string> names;
  for (const auto& slot : blueprint.slots) names.push_back(slot.name);
  return names;
}

std::vector<size_t> steps_until_final(const Blueprint& blueprint) {
  std::vector<size_t> of_slots(blueprint.slots.size());
  for (size_t i = 0; i < blueprint.steps.size(); ++i) {
    for (const int slot : blueprint.steps[i].outputs) {
      if (slot != no_slot) of_slots[slot] = i + 1;
    }
  }
  std::vector<size_t> of_outputs;
  for (const int slot : blueprint.output_slots) of_outputs.push_back(of_slots[slot]);
  return of_outputs;
}

}  // namespace

Session::Session(Blueprint blueprint, Device device)
    : device_(std::move(device)),
      files_(blueprint.files),
      metadata_(blueprint.metadata),
      inputs_(blueprint.inputs),
      outputs_(blueprint.outputs),
      input_slots_(blueprint.input_slots),
      output_slots_(blueprint.output_slots),
      slot_names_(names_of_slots(blueprint)),
      step_count_(blueprint.steps.size()),
      steps_until_final_(steps_until_final(blueprint)),
      tracer_(std::move(blueprint)) {
  if (std::all_of(inputs_.begin(), inputs_.end(), is_fixed)) plan_ahead();
}

void Session::plan_ahead() {
  std::vector<Binding> bindings(slot_names_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    bindings[input_slots_[i]].info = {inputs_[i].type, *inputs_[i].shape, inputs_[i].quantization};
  }
  std::optional<TracedStage> traced = tracer_->trace(0, bindings);
  if (!traced) return;
  if (traced->links.end == step_count_) tracer_.reset();
  add_stage(std::move(*traced));
}

std::shared_ptr<const Session::Stage> Session::find_stage(size_t begin,
                                                          const std::vector<Binding>& bindings) {
  const std::scoped_lock lock(mutex_);
  auto& stages = stages_[begin];
  const auto found = std::find_if(stages.begin(), stages.end(), [&](const auto& stage) {
    return std::all_of(stage->links.guards.begin(), stage->links.guards.end(),
                       [&](const Guard& guard) { return guard.holds(bindings[guard.slot]); });
  });
  if (found == stages.end()) return nullptr;
  stages.splice(stages.begin(), stages, found);
  return stages.front();
}

std::shared_ptr<const Session::Stage> Session::stage_for(size_t begin,
                                                         const std::vector<Binding>& bindings) {
  if (auto stage = find_stage(begin, bindings)) return stage;
  const std::scoped_lock lock(planning_mutex_);
  if (auto stage = find_stage(begin, bindings)) return stage;
  return add_stage(tracer_.value().trace(begin, bindings).value());
}

std::shared_ptr<const Session::Stage> Session::add_stage(TracedStage traced) {
  auto stage = std::make_shared<const Stage>(
      Stage{std::move(traced.links), Program(std::move(traced.ir), device_.backend(), weights_)});
  const std::scoped_lock lock(mutex_);
  auto& stages = stages_[stage->links.begin];
  stages.push_front(stage);
  if (stages.size() > max_plans) stages.pop_back();
  return stage;
}

Workspace Session::borrow_workspace() {
  const std::scoped_lock lock(mutex_);
  if (idle_workspaces_.empty()) return {};
  Workspace workspace = std::move(idle_workspaces_.back());
  idle_workspaces_.pop_back();
  return workspace;
}

void Session::give_back(Workspace workspace) {
  if (!workspace.finish_run()) return;
  const std::scoped_lock lock(mutex_);
  idle_workspaces_.push_back(std::move(workspace));
}

MemoryUse Session::memory_use() {
  const std::scoped_lock planning_lock(planning_mutex_);
  const std::scoped_lock lock(mutex_);
  MemoryUse total{.packed_weights = weights_.bytes()};
  for (const auto& [begin, stages] : stages_) {
    for (const std::shared_ptr<const Stage>& stage : stages) {
      const MemoryUse use = stage->program.memory_use();
      total.arena = std::max(total.arena, use.arena);
      total.live_peak = std::max(total.live_peak, use.live_peak);
      total.scratch = std::max(total.scratch, use.scratch);
    }
  }
  return total;
}

}  // namespace foveal::graph
