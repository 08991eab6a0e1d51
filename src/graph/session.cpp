#include "graph/session.hpp"

namespace foveal::graph {

namespace {

bool is_fixed(const Port& port) {
  return port.shape && std::count(port.shape->begin(), port.shape->end(), any_size) == 0;
}

std::vector<size_t> steps_until_final(const Blueprint& blueprint) {
  std::vector<size_t> of_slots(blueprint.slots.size());
  for (size_t i = 0; i < blueprint.main.steps.size(); ++i) {
    for (const int slot : blueprint.main.steps[i].outputs) {
      if (slot != no_slot) of_slots[slot] = i + 1;
    }
  }
  std::vector<size_t> of_outputs;
  for (const int slot : blueprint.main.outputs) of_outputs.push_back(of_slots[slot]);
  return of_outputs;
}

}  // namespace

Session::Session(Blueprint blueprint, Device device)
    : device_(std::move(device)),
      blueprint_(std::move(blueprint)),
      inputs_(blueprint_.inputs),
      outputs_(blueprint_.outputs),
      steps_until_final_(steps_until_final(blueprint_)),
      tracing_(blueprint_) {
  const bool is_resized = !std::all_of(inputs_.begin(), inputs_.end(), is_fixed);
  if (blueprint_.seeds_input) inputs_.pop_back();
  for (const Variable& variable : blueprint_.variables) {
    inputs_.pop_back();
    if (variable.output) outputs_.pop_back();
  }
  const bool may_discard = blueprint_.owns_constants && !device_.backend().has_own_memory();
  for (const Slot& slot : blueprint_.slots) {
    slot_names_.push_back(slot.name);
    if (slot.constant.present()) weights_.add_source(slot.constant, may_discard);
  }
  constants_ = tracing_->constants_for_runs();
  for (const auto& [slot, constant] : constants_) weights_.keep(constant);
  if (!is_resized) plan_ahead();
}

void Session::plan_ahead() {
  Subgraph& main = blueprint_.main;
  if (main.steps.empty() || main.steps[0].kind == Step::Kind::loop) return;
  const LayerObserver no_observer;
  Bindings bindings(device_, slot_names_, constants_, no_observer);
  for (size_t i = 0; i < main.inputs.size(); ++i) {
    const Port& port = blueprint_.inputs[i];
    bindings[main.inputs[i]].tensor = {{port.type, *port.shape, port.quantization}, nullptr, false};
  }
  std::optional<WeightCache::Loan> loan(weights_);
  std::optional<Traced> traced = tracing_.value().trace(main, 0, bindings, *loan);
  // Nothing is packed yet, so all stays readable.
  loan.reset();
  if (!traced) return;
  const std::vector<int64_t> variables = traced->example;
  if (traced->links.end == main.steps.size() && variables.empty()) {
    // That frees each weight once the trace has packed it.
    tracing_.reset();
    for (const Slot& slot : blueprint_.slots) weights_.keep(slot.constant);
    blueprint_.slots = {};
    for (Step& step : main.steps) step = {};
  }
  const auto trace = std::make_shared<Trace>(std::move(*traced), device_.backend(), weights_);
  const auto sized = variables.empty() ? trace->resize(variables) : nullptr;
  if (sized && !tracing_ && !device_.backend().has_own_memory()) {
    shortcut_ = Shortcut::of(blueprint_, trace->links(), sized);
  }
  traces_at(main.steps[0]).add(trace);
}

Recent<Trace>& Session::traces_at(const Step& step) {
  const std::scoped_lock lock(mutex_);
  return traces_[&step];
}

Session::Prepared Session::prepare_known(const Recent<Trace>& traces, Bindings& bindings,
                                         std::vector<int64_t>& variables, AddFlags add_flags) {
  const auto all = traces.list();
  for (const bool resizes : {false, true}) {
    for (const std::shared_ptr<Trace>& trace : *all) {
      if (!trace->read_variables(bindings, variables)) continue;
      add_flags(*trace, variables);
      try {
        if (auto sized = resizes ? trace->resize(variables) : trace->find(variables)) {
          return {trace, std::move(sized)};
        }
      } catch (const Error&) {
        // A new trace names the model's first node that these sizes do not fit.
        return {};
      }
    }
  }
  return {};
}

Session::Prepared Session::prepare(const Subgraph& graph, size_t begin, Bindings& bindings,
                                   std::vector<int64_t>& variables, AddFlags add_flags) {
  Recent<Trace>& traces = traces_at(graph.steps[begin]);
  const auto earlier = traces.list();
  Prepared prepared = prepare_known(traces, bindings, variables, add_flags);
  if (prepared.trace) return prepared;
  const std::scoped_lock lock(tracing_mutex_);
  if (traces.list() != earlier) prepared = prepare_known(traces, bindings, variables, add_flags);
  if (prepared.trace) return prepared;

  std::optional<WeightCache::Loan> loan(weights_);
  Traced traced = tracing_.value().trace(graph, begin, bindings, *loan).value();
  variables = traced.example;
  const auto trace = std::make_shared<Trace>(std::move(traced), device_.backend(), weights_);
  // So that each weight's pages go as soon as it is packed.
  loan.reset();
  add_flags(*trace, variables);
  prepared = {trace, trace->resize(variables)};
  if (!prepared.sized) unsupported("the trace does not hold for the sizes that it was made for");
  traces.add(trace);
  return prepared;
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
  MemoryUse total{.packed_weights = weights_.packed_bytes(), .constants = weights_.source_bytes()};
  const std::scoped_lock lock(mutex_);
  for (const auto& [step, traces] : traces_) {
    for (const auto all = traces.list(); const std::shared_ptr<Trace>& trace : *all) {
      for (const auto latest = trace->sized(); const auto& sized : *latest) {
        const MemoryUse use = sized->executable.memory_use();
        total.arena = std::max(total.arena, use.arena);
        total.live_peak = std::max(total.live_peak, use.live_peak);
        total.scratch = std::max(total.scratch, use.scratch);
      }
    }
  }
  return total;
}

}  // namespace foveal::graph
