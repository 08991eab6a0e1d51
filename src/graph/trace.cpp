#include "graph/trace.hpp"

#include <cstring>
#include <map>

#include "core/errors.hpp"

namespace foveal::graph {

namespace {

// Folded values up to this size pass between stages as constants: they are shapes and the like.
constexpr int64_t max_folded_elements = 64;

// A loop is unrolled until its stage has so many steps.
constexpr int64_t max_unrolled_steps = 4096;

// Thrown through a step that has to wait for the next stage.
struct ContentsUnknown {};

}  // namespace

bool Guard::holds(const Binding& binding) const {
  return binding.info == info &&
         (!contents.present() || info.bytes() == 0 ||
          std::memcmp(contents.raw_data(), binding.on_host().raw_data(), info.bytes()) == 0);
}

class StageTracer::Trace final : public Tracer {
 public:
  Trace(StageTracer& owner, const std::vector<Binding>& bindings)
      : owner_(owner), blueprint_(owner.blueprint_), bindings_(bindings) {}

  Graph& graph() override { return graph_; }

  Tensor contents(Value input) override {
    if (Tensor constant = graph_.constant_of(input); constant.present()) return constant;
    const auto guard = guard_of_.find(input.id);
    if (guard == guard_of_.end()) throw ContentsUnknown();
    return pin(links_.guards[guard->second]);
  }

  std::optional<TracedStage> run(size_t begin) {
    links_.begin = links_.end = begin;
    int64_t taken = 0;
    try {
      for (; links_.end < blueprint_.steps.size(); ++taken) {
        const Step& step = blueprint_.steps[links_.end];
        if (!step.expand && step.target < links_.end && taken > max_unrolled_steps) break;
        links_.end = in_context(fmt::format("node \"{}\"", step.name),
                                [&] { return step.expand ? expand(step) : jump(step); });
      }
    } catch (const ContentsUnknown&) {
      if (lacks_tensor_ || taken == 0) return std::nullopt;
    }
    // An output may be a constant, which no step writes. A run may end with any stage.
    for (const int slot : blueprint_.output_slots) {
      if (blueprint_.slots[slot].constant.present()) written_[slot] = read(slot);
    }
    for (const auto& [slot, value] : written_) {
      if (owner_.last_reader_[slot] >= links_.end) export_value(slot, value);
    }
    return TracedStage{std::move(links_), std::move(graph_.ir())};
  }

 private:
  Tensor pin(Guard& guard) {
    const Tensor& tensor = bindings_[guard.slot].on_host();
    lacks_tensor_ = !tensor.present();
    if (lacks_tensor_) throw ContentsUnknown();
    if (!guard.contents.present()) guard.contents = tensor.clone();
    return guard.contents;
  }

  Value read(int slot) {
    if (slot == no_slot) return {};
    if (const auto found = written_.find(slot); found != written_.end()) return found->second;
    Value& value = imported_[slot];
    if (!value.present()) value = import(slot);
    return value;
  }

  Value import(int slot) {
    if (blueprint_.slots[slot].constant.present()) {
      return graph_.constant(blueprint_.slots[slot].constant);
    }
    const Binding& binding = bindings_[slot];
    if (!binding.info.present()) {
      invalid("\"{}\" is read before it is computed", blueprint_.slots[slot].name);
    }
    Guard& guard = links_.guards.emplace_back(Guard{slot, binding.info});
    if (binding.folded && binding.info.elements() <= max_folded_elements) {
      return graph_.constant(pin(guard));
    }
    Ir& ir = graph_.ir();
    const int value = ir.add_value({binding.info, {}, blueprint_.slots[slot].name});
    ir.inputs.push_back({{blueprint_.slots[slot].name}, value});
    links_.input_slots.push_back(slot);
    guard_of_[value] = links_.guards.size() - 1;
    return {value};
  }

  void export_value(int slot, Value value) {
    if (Tensor constant = graph_.constant_of(value); constant.present()) {
      links_.folded_outputs.emplace_back(slot, constant.contiguous());
    } else {
      graph_.ir().outputs.push_back({{blueprint_.slots[slot].name}, value.id});
      links_.output_slots.push_back(slot);
    }
  }

  // These two return the next step.

  size_t jump(const Step& step) {
    if (step.target < links_.end) ++links_.trips;
    if (step.inputs.empty()) return step.target;
    return is_true(contents(read(step.inputs[0]))) ? links_.end + 1 : step.target;
  }

  size_t expand(const Step& step) {
    const auto is_constant = [&](int slot) {
      return slot == no_slot || blueprint_.slots[slot].constant.present();
    };
    if (std::all_of(step.outputs.begin(), step.outputs.end(), is_constant)) return links_.end + 1;
    std::vector<Value> inputs;
    for (const int slot : step.inputs) inputs.push_back(read(slot));
    Ir& ir = graph_.ir();
    const size_t first_node = ir.nodes.size();
    const int first_value = static_cast<int>(ir.values.size());
    const std::vector<Value> results = step.expand(*this, inputs);

    for (size_t i = first_node; i < ir.nodes.size(); ++i) {
      ir.nodes[i].name = step.name;
      // Unlike the builder's names, these are the same whatever was traced before.
      for (const int value : ir.nodes[i].outputs) {
        ir.values[value].name = fmt::format("{}:{}", step.name, value - first_value);
      }
    }
    const bool always_same = std::all_of(step.inputs.begin(), step.inputs.end(), is_constant);
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      const int slot = step.outputs[i];
      if (slot == no_slot) continue;
      const Value result = result_of(results, i);
      if (result.id >= first_value) ir.values[result.id].name = blueprint_.slots[slot].name;
      // What follows from weights alone is kept, so that later traces find the same packed weights.
      const Tensor constant = graph_.constant_of(result);
      if (always_same && constant.present() && owner_.writers_[slot] == 1) {
        blueprint_.slots[slot].constant = constant;
      } else {
        written_[slot] = result;
      }
    }
    return links_.end + 1;
  }

  StageTracer& owner_;
  Blueprint& blueprint_;
  const std::vector<Binding>& bindings_;
  Graph graph_;
  StageLinks links_;
  std::map<int, Value> imported_;
  std::map<int, Value> written_;
  // From each of the graph's inputs.
  std::map<int, size_t> guard_of_;
  bool lacks_tensor_ = false;
};

StageTracer::StageTracer(Blueprint blueprint)
    : blueprint_(std::move(blueprint)),
      last_reader_(blueprint_.slots.size()),
      writers_(blueprint_.slots.size()) {
  std::vector<size_t> first_writer(blueprint_.slots.size());
  for (size_t i = 0; i < blueprint_.steps.size(); ++i) {
    // What a loop reads from outside is needed until it jumps back for the last time.
    for (size_t inner = blueprint_.steps[i].target; !blueprint_.steps[i].expand && inner < i;
         ++inner) {
      for (const int slot : blueprint_.steps[inner].inputs) {
        if (slot != no_slot && first_writer[slot] < blueprint_.steps[i].target) {
          last_reader_[slot] = i;
        }
      }
    }
    for (const int slot : blueprint_.steps[i].inputs) {
      if (slot != no_slot) last_reader_[slot] = i;
    }
    for (const int slot : blueprint_.steps[i].outputs) {
      if (slot != no_slot && ++writers_[slot] == 1) first_writer[slot] = i;
    }
  }
  for (const int slot : blueprint_.output_slots) last_reader_[slot] = SIZE_MAX;
}

std::optional<TracedStage> StageTracer::trace(size_t begin, const std::vector<Binding>& bindings) {
  return Trace(*this, bindings).run(begin);
}

}  // namespace foveal::graph
