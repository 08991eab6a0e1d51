#include "graph/session.hpp"
#include <chrono>

namespace foveal::graph {

namespace {

bool is_fixed(const Port& port) {
  return port.shape && std::count(port.shape->begin(), port.shape->end(), any_size) == 0;
}

std::string quoted_names(const std::vector<Port>& ports) {
  std::vector<std::string> names;
  for (const Port& port : ports) names.push_back('"' + port.name + '"');
  return names.empty() ? "none" : join(names);
}

std::vector<std::string> names_of_slots(const Blueprint& blueprint) {
  std::vector<std::string> names;
  for (const auto& slot : blueprint.slots) names.push_back(slot.name);
  return names;
}

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

Session::Session(Blueprint blueprint, Device device)
    : device_(std::move(device)),
      files_(blueprint.files),
      inputs_(blueprint.inputs),
      outputs_(blueprint.outputs),
      input_slots_(blueprint.input_slots),
      output_slots_(blueprint.output_slots),
      slot_names_(names_of_slots(blueprint)),
      step_count_(blueprint.steps.size()),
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

std::vector<Binding> Session::bind(const NamedTensors& inputs) const {
  for (const auto& entry : inputs) {
    if (std::none_of(inputs_.begin(), inputs_.end(),
                     [&](const Port& port) { return port.is_named(entry.first); })) {
      invalid("the model has no input \"{}\"; it takes {}", entry.first, quoted_names(inputs_));
    }
  }
  std::vector<Binding> bindings(slot_names_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Port& port = inputs_[i];
    const Tensor* by_name = inputs.find(port.name);
    const Tensor* by_alias = port.alias.empty() ? nullptr : inputs.find(port.alias);
    if (by_name != nullptr && by_alias != nullptr) {
      invalid("the input \"{}\" is given twice, also as \"{}\"", port.name, port.alias);
    }
    const Tensor* given = by_name != nullptr ? by_name : by_alias;
    if (given == nullptr) invalid("the input \"{}\" is missing", port.name);
    check_input(port, given->info());
    const Tensor dense = (given->on_host() ? given->contiguous() : given->to(device_))
                             .with_quantization(port.quantization);
    bindings[input_slots_[i]] = {dense.info().dense(), dense};
  }
  return bindings;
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

void Session::report_transfer(const char* op, int slot, const Tensor& host_copy, double seconds,
                              const LayerObserver& observer) const {
  const std::string& name = slot_names_[slot];
  if (observer) observer({name, op, "transfer", {name}, {{name, host_copy}}, 0, seconds});
}

Tensor Session::upload(const Tensor& tensor, int slot, const LayerObserver& observer) const {
  if (!tensor.on_host() || !device_.backend().has_own_memory()) return tensor;
  const auto start = std::chrono::steady_clock::now();
  Tensor copy = tensor.to(device_);
  report_transfer("upload", slot, tensor, seconds_since(start), observer);
  return copy;
}

Tensor Session::download(const Tensor& tensor, int slot, const LayerObserver& observer) const {
  if (tensor.on_host()) return tensor;
  const auto start = std::chrono::steady_clock::now();
  Tensor copy = tensor.to_host();
  report_transfer("download", slot, copy, seconds_since(start), observer);
  return copy;
}

void Session::run_stage(const Stage& stage, std::vector<Binding>& bindings, Workspace& workspace,
                        const Hooks& hooks) const {
  const LayerObserver& observer = hooks.observer;
  for (const Guard& guard : stage.links.guards) {
    const Tensor& fetched = bindings[guard.slot].fetched;
    if (guard.contents.present() && fetched.present()) {
      report_transfer("download", guard.slot, fetched, 0, observer);
    }
  }
  std::vector<Operand> inputs;
  for (const int slot : stage.links.input_slots) {
    Binding& binding = bindings[slot];
    if (binding.tensor.on_host() && device_.backend().has_own_memory()) {
      binding.fetched = binding.tensor;
      binding.tensor = upload(binding.fetched, slot, observer);
    }
    inputs.push_back(Operand::of(binding.tensor));
  }
  std::vector<Tensor> results;
  std::vector<Operand> outputs;
  results.reserve(stage.links.output_slots.size());
  for (const TensorInfo& info : stage.program.output_infos()) {
    outputs.push_back(Operand::of(results.emplace_back(info, device_)));
  }
  stage.program.run(std::move(inputs), outputs, workspace, hooks);
  // Not before, since in a loop they replace the inputs.
  for (size_t i = 0; i < results.size(); ++i) {
    bindings[stage.links.output_slots[i]] = {results[i].info(), std::move(results[i])};
  }
  for (const auto& [slot, constant] : stage.links.folded_outputs) {
    bindings[slot] = {constant.info().dense(), constant, true};
  }
}

NamedTensors Session::run(const NamedTensors& inputs, const Hooks& hooks) {
  std::vector<Binding> bindings = bind(inputs);
  const bool stays = !input_slots_.empty() && !bindings[input_slots_[0]].tensor.on_host();
  Workspace workspace;
  if (const std::scoped_lock lock(mutex_); !idle_workspaces_.empty()) {
    workspace = std::move(idle_workspaces_.back());
    idle_workspaces_.pop_back();
  }
  size_t position = 0;
  int64_t trips = 0;
  do {
    if (hooks.checkpoint) hooks.checkpoint();
    const std::shared_ptr<const Stage> stage = stage_for(position, bindings);
    check_trip_count(trips += stage->links.trips);
    run_stage(*stage, bindings, workspace, hooks);
    position = stage->links.end;
  } while (position < step_count_);
  {
    const std::scoped_lock lock(mutex_);
    idle_workspaces_.push_back(std::move(workspace));
  }

  NamedTensors results;
  for (size_t i = 0; i < outputs_.size(); ++i) {
    const Binding& binding = bindings[output_slots_[i]];
    if (!binding.tensor.present()) invalid("the output \"{}\" is never computed", outputs_[i].name);
    // The caller gets tensors of their own, never the model's constants or their inputs back.
    const auto is_among = [&](std::span<const int> slots) {
      return std::count(slots.begin(), slots.end(), output_slots_[i]) > 0;
    };
    const bool shared =
        binding.folded || is_among(input_slots_) || is_among(std::span(output_slots_).first(i));
    const Tensor own = shared ? binding.on_host().clone() : binding.tensor;
    results.add(outputs_[i].name,
                stays ? upload(own, output_slots_[i], hooks.observer)
                      : download(own, output_slots_[i], hooks.observer),
                outputs_[i].alias);
  }
  return results;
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
