#include "graph/shortcut.hpp"

#include "graph/ports.hpp"

namespace foveal::graph {

namespace {

std::vector<size_t> places_among(const std::vector<int>& slots, const std::vector<int>& operands) {
  std::vector<size_t> places;
  for (const int slot : slots) {
    places.push_back(std::find(operands.begin(), operands.end(), slot) - operands.begin());
  }
  return places;
}

}  // namespace

std::optional<Shortcut> Shortcut::of(const Blueprint& blueprint, const TraceLinks& links,
                                     std::shared_ptr<const Trace::Sized> sized) {
  const Subgraph& main = blueprint.main;
  if (blueprint.seeds_input ||
      !std::is_permutation(main.outputs.begin(), main.outputs.end(), links.output_slots.begin(),
                           links.output_slots.end())) {
    return std::nullopt;
  }
  Shortcut shortcut(blueprint, std::move(sized));
  shortcut.input_places_ = places_among(main.inputs, links.input_slots);
  shortcut.output_places_ = places_among(main.outputs, links.output_slots);
  shortcut.read_inputs_ = links.input_slots.size();
  return shortcut;
}

bool Shortcut::takes(std::span<const Tensor* const> given) const {
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i] == nullptr || !given[i]->on_host()) return false;
    check_input(blueprint_->inputs[i], given[i]->info());
    if (!given[i]->info().is_dense()) return false;
  }
  return true;
}

NamedTensors Shortcut::run(std::span<const Tensor* const> given, Stream::Turn* turn,
                           Workspace& workspace, const Hooks& hooks) const {
  const Executable& executable = sized_->executable;
  std::vector<Operand> inputs(read_inputs_ + 1);
  std::vector<Operand> outputs(output_places_.size());
  for (size_t i = 0; i < given.size(); ++i) inputs[input_places_[i]] = Operand::of(*given[i]);
  size_t returned = outputs.size();
  for (const Variable& variable : blueprint_->variables) {
    Stream::Memory& memory = turn->memory_of(variable);
    if (!memory.value().on_host()) memory.value() = memory.value().to_host();
    check_input(blueprint_->inputs[variable.input], memory.value().info());
    inputs[input_places_[variable.input]] = Operand::of(memory.value());
    if (!variable.output) continue;
    const size_t place = output_places_[*variable.output];
    outputs[place] = Operand::of(memory.room_for_next(executable.output_info(place)));
    --returned;
  }
  inputs.pop_back();
  NamedTensors results;
  for (size_t i = 0; i < returned; ++i) {
    Tensor result(executable.output_info(output_places_[i]));
    outputs[output_places_[i]] = Operand::of(result);
    results.add(blueprint_->outputs[i].name, std::move(result), blueprint_->outputs[i].alias);
  }
  executable.run(inputs, outputs, {}, workspace, hooks);
  for (const Variable& variable : blueprint_->variables) {
    if (variable.output) turn->memory_of(variable).advance();
  }
  return results;
}

}  // namespace foveal::graph
