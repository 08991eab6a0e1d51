#include "graph/tracing.hpp"

#include "graph/literals.hpp"
#include "graph/tracer.hpp"

namespace foveal::graph {

namespace {

// Thrown through a step that has to wait for the next trace.
struct DataNeeded {
  bool is_at_hand_in_runs = true;
};

}  // namespace

class Tracing::Pass final : public Tracer {
 public:
  Pass(Tracing& owner, Bindings& bindings, WeightCache::Loan& loan, Traced& traced)
      : Tracer(owner.blueprint_, traced.ir),
        owner_(owner),
        slots_(owner.blueprint_.slots),
        bindings_(bindings),
        loan_(loan),
        traced_(traced),
        links_(traced.links) {}

  bool run(const Subgraph& graph, size_t begin) {
    size_t complete = 0;
    try {
      for (links_.end = begin; links_.end < graph.steps.size(); ++links_.end) {
        take(graph.steps[links_.end]);
        complete = written().size();
      }
    } catch (const DataNeeded& need) {
      if (!need.is_at_hand_in_runs) return false;
    }
    std::vector<int>& slots = written();
    slots.resize(complete);
    std::sort(slots.begin(), slots.end());
    slots.erase(std::unique(slots.begin(), slots.end()), slots.end());
    for (const int slot : slots) {
      if (owner_.uses_[slot].last_reader >=
          owner_.numbers_after_.at(&graph.steps[links_.end - 1])) {
        export_value(slot, values().at(slot).id);
      }
    }
    return true;
  }

 private:
  Size variable(const TraceLinks::Variable& source, int64_t example) {
    links_.variables.push_back(source);
    traced_.example.push_back(example);
    return ir().symbols->variable(example);
  }

  Value import(int slot) override {
    if (const Tensor& constant = slots_[slot].constant; constant.present()) {
      loan_.add(constant);
      return builder().constant(constant);
    }
    const Tensor& tensor = bindings_[slot].tensor;
    if (!tensor.present()) return {};
    ValueData data{.example = tensor.info().dense(), .name = slots_[slot].name};
    const Port* port = owner_.uses_[slot].writers == 0 ? owner_.uses_[slot].port : nullptr;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      if (port != nullptr && port->shape && (*port->shape)[axis] != any_size) continue;
      data.sizes[axis] = variable({slot, false, axis}, tensor.shape()[axis]);
    }
    links_.imports.push_back({slot, data.example});
    links_.input_slots.push_back(slot);
    ir().inputs.push_back({{data.name}, ir().add_value(data)});
    slot_of_[ir().inputs.back().value] = slot;
    return {ir().inputs.back().value};
  }

  std::optional<Sizes> imported_elements(int value) override {
    if (elements_.contains(value)) return elements_.at(value);
    const int slot = slot_of_.at(value);
    const Tensor& tensor = bindings_.on_host(slot);
    if (tensor.raw_data() == nullptr && tensor.elements() > 0) throw DataNeeded{false};
    Sizes& all = elements_[value];
    for (int64_t i = 0; i < tensor.elements(); ++i) {
      all.push_back(variable({slot, true, i}, element_at(tensor, i)));
    }
    return all;
  }

  void need_data() override { throw DataNeeded(); }
  void take_loop(const Step& /*step*/) override { need_data(); }

  void take_operation(const Step& step) override {
    const auto is_constant = [&](int slot) {
      return slot == no_slot || slots_[slot].constant.present();
    };
    if (std::all_of(step.outputs.begin(), step.outputs.end(), is_constant)) return;
    for (const int slot : step.inputs) read(slot);
    const size_t first_node = ir().nodes.size();
    const int first_value = static_cast<int>(ir().values.size());
    const std::vector<Value> results = expand(step);
    write(step.outputs, results);

    // Unlike the builder's names, these are the same whatever was traced before.
    for (const Node& node : std::span(ir().nodes).subspan(first_node)) {
      for (const int value : node.outputs) {
        ir().values[value].name = fmt::format("{}:{}", step.name, value - first_value);
      }
    }
    const bool always_same = std::all_of(step.inputs.begin(), step.inputs.end(), is_constant);
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      const int slot = step.outputs[i];
      if (slot == no_slot) continue;
      ValueData& result = ir().values[results[i].id];
      if (results[i].id >= first_value) result.name = slots_[slot].name;
      // What follows from weights alone is kept, so that later traces find the same packed weights.
      const SlotUse& use = owner_.uses_[slot];
      if (always_same && use.writers == 1 && !use.is_read_by_runs) {
        slots_[slot].constant = result.constant;
      }
    }
  }

  void export_value(int slot, int value) {
    const ValueData& data = ir().values[value];
    if (slots_[slot].constant.present()) return;
    if (data.constant.present()) {
      links_.constants.emplace_back(slot, data.constant.contiguous());
    } else if (data.is_literal()) {
      traced_.literals.emplace_back(slot, data);
    } else if (slot_of_.contains(value)) {
      links_.aliases.emplace_back(slot, slot_of_.at(value));
    } else {
      ir().outputs.push_back({{slots_[slot].name}, value});
      links_.output_slots.push_back(slot);
    }
  }

  Tracing& owner_;
  std::vector<Slot>& slots_;
  Bindings& bindings_;
  WeightCache::Loan& loan_;
  Traced& traced_;
  TraceLinks& links_;
  // Of the graph's inputs.
  std::map<int, int> slot_of_;
  std::map<int, Sizes> elements_;
};

Tracing::Tracing(Blueprint& blueprint) : blueprint_(blueprint), uses_(blueprint.slots.size()) {
  for (size_t i = 0; i < blueprint.inputs.size(); ++i) {
    uses_[blueprint.main.inputs[i]].port = &blueprint.inputs[i];
  }
  size_t count = 0;
  survey(blueprint.main, count);
}

void Tracing::survey(const Subgraph& graph, size_t& count) {
  const auto note_reads = [&](const std::vector<int>& slots, bool by_runs) {
    for (const int slot : slots) {
      if (slot == no_slot) continue;
      uses_[slot].last_reader = count;
      uses_[slot].is_read_by_runs = uses_[slot].is_read_by_runs || by_runs;
    }
    ++count;
  };
  for (const Step& step : graph.steps) {
    note_reads(step.inputs, step.kind != Step::Kind::operation);
    for (const Subgraph& body : step.bodies) survey(body, count);
    for (const int slot : step.outputs) {
      if (slot != no_slot) ++uses_[slot].writers;
    }
    numbers_after_[&step] = count;
  }
  note_reads(graph.outputs, true);
}

std::map<int, Tensor> Tracing::constants_for_runs() const {
  std::map<int, Tensor> constants;
  for (int slot = 0; slot < std::ssize(uses_); ++slot) {
    const Tensor& constant = blueprint_.slots[slot].constant;
    if (uses_[slot].is_read_by_runs && constant.present()) constants[slot] = constant;
  }
  return constants;
}

std::optional<Traced> Tracing::trace(const Subgraph& graph, size_t begin, Bindings& bindings,
                                     WeightCache::Loan& loan) {
  Traced traced;
  if (!Pass(*this, bindings, loan, traced).run(graph, begin)) return std::nullopt;
  return traced;
}

}  // namespace foveal::graph
