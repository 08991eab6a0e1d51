#include "graph/plan.hpp"

#include <chrono>

#include "core/strides.hpp"
#include "graph/arena.hpp"
#include "ops/definition.hpp"

namespace foveal::graph {

class Plan::Builder {
 public:
  Builder(Plan& plan, Ir& ir, Backend& backend, WeightCache& weights)
      : plan_(plan),
        ir_(ir),
        backend_(backend),
        weights_(weights),
        placement_(place_values(ir, backend.optimizes_graphs())),
        block_bytes_(backend.max_allocation() / cache_line * cache_line),
        arena_(plan_arena(ir, placement_, block_bytes_)),
        roots_(ir.values.size()),
        last_readers_(ir.values.size()),
        sources_(ir.values.size()) {
    for (size_t value = 0; value < roots_.size(); ++value) {
      roots_[value] = {Location::Kind::arena,
                       static_cast<size_t>(arena_.offsets[value] / block_bytes_),
                       arena_.offsets[value] % block_bytes_};
    }
    for (size_t i = 0; i < ir.inputs.size(); ++i) {
      roots_[ir.inputs[i].value] = {Location::Kind::input, i};
      sources_[ir.inputs[i].value] = ir.nodes.size() + i;
    }
    for (size_t i = 0; i < ir.outputs.size(); ++i) {
      roots_[ir.outputs[i].value] = {Location::Kind::output, i};
    }
    for (const Node& node : ir.nodes) {
      for (const int input : node.inputs) {
        if (input != no_value) last_readers_[input] = &node;
      }
    }
  }

  void build() {
    plan_.input_count_ = ir_.inputs.size();
    plan_.memory_ = {.arena = arena_.bytes, .live_peak = arena_.live_peak};
    for (const Boundary& output : ir_.outputs) {
      plan_.output_infos_.push_back(ir_.values[output.value].info);
    }
    for (size_t i = 0; i < ir_.nodes.size(); ++i) {
      const Node& node = ir_.nodes[i];
      in_context(fmt::format("node \"{}\"", node.name),
                 [&] { add_step(node, placement_.is_free[i]); });
      // Weights go as soon as they are packed, which keeps the peak near one copy of the model.
      for (const int input : node.inputs) {
        if (input != no_value && last_readers_[input] == &node) ir_.values[input].constant = {};
      }
    }
  }

 private:
  Argument argument(int value) const {
    if (value == no_value || ir_.values[value].constant.present()) return ir_.argument(value);
    Argument placed = placement_.places[value].info;
    placed.on_host = !backend_.has_own_memory();
    return placed;
  }

  Location locate(int value) {
    if (const Tensor& constant = ir_.values[value].constant; constant.present()) {
      plan_.constants_.push_back(constant);
      return {Location::Kind::constant, plan_.constants_.size() - 1};
    }
    const int root = placement_.places[value].root;
    Location location = roots_[root];
    if (location.kind == Location::Kind::arena && backend_.has_own_memory()) {
      plan_.blocks_.resize(std::max(plan_.blocks_.size(), location.index + 1));
      int64_t& size = plan_.blocks_[location.index];
      size = std::max(size, location.offset + ir_.values[root].info.bytes());
    }
    location.offset += placement_.places[value].offset;
    return location;
  }

  void add_step(const Node& node, bool is_free) {
    Step step{.layer = {node.name, node.label, "view"}};
    Request request{node.op, {}, {}, backend_, weights_};
    for (const int input : node.inputs) {
      request.inputs.push_back(argument(input));
      if (input != no_value && !ir_.values[input].constant.present()) {
        step.layer.inputs.push_back(ir_.values[input].name);
        step.sources.push_back(sources_[input]);
      }
    }
    for (const int output : node.outputs) {
      sources_[output] = plan_.steps_.size();
      request.outputs.push_back(argument(output));
      step.outputs.emplace_back(ir_.values[output].name, request.outputs.back());
    }
    if (const auto flops = ops::definition_of(node.op).flops) {
      step.layer.flops = flops(node.op, request.inputs, request.outputs[0].shape);
    }
    if (!is_free) {
      // Configuring takes time and memory in proportion, so what could never run is refused first.
      if (!backend_.has_own_memory()) {
        for (const auto& output : step.outputs) expect_room(output.second.bytes());
      }
      step.kernel = configure(request);
      step.layer.kernel = step.kernel.name;
      plan_.logs_faults_ = plan_.logs_faults_ || step.kernel.logs_faults();
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      step.operands.push_back(request.inputs[i].present() ? locate(node.inputs[i]) : Location());
    }
    for (const int output : node.outputs) step.operands.push_back(locate(output));
    plan_.memory_.scratch = std::max(plan_.memory_.scratch, step.kernel.scratch_bytes());
    plan_.operand_bytes_ =
        std::max(plan_.operand_bytes_, std::ssize(step.operands) * int64_t{sizeof(Operand)});
    plan_.steps_.push_back(std::move(step));
  }

  Plan& plan_;
  Ir& ir_;
  Backend& backend_;
  WeightCache& weights_;
  Placement placement_;
  int64_t block_bytes_;
  Arena arena_;
  std::vector<Location> roots_;
  std::vector<const Node*> last_readers_;
  std::vector<size_t> sources_;
};

Plan::Plan(Ir ir, Backend& backend, WeightCache& weights) : backend_(&backend) {
  Builder(*this, ir, backend, weights).build();
}

Selection Plan::steps_for(const Selection& outputs) const {
  if (outputs.empty()) return {};
  Selection needed(steps_.size() + input_count_);
  // The last steps are the outputs' copies.
  std::copy(outputs.begin(), outputs.end(),
            needed.begin() + std::ssize(steps_) - std::ssize(outputs));
  for (size_t i = steps_.size(); i-- > 0;) {
    if (!needed[i]) continue;
    for (const size_t source : steps_[i].sources) needed[source] = true;
  }
  return needed;
}

void Plan::run(std::span<const Operand> inputs, std::span<const Operand> outputs,
               const Selection& steps, const Workspace& workspace, std::byte* host,
               Executor& executor, const Hooks& hooks) const {
  const LayerObserver& observer = hooks.observer;
  const bool on_host = !backend_->has_own_memory();
  std::byte* scratch = host + host_arena_bytes();
  auto* operands = reinterpret_cast<Operand*>(scratch + memory_.scratch);
  const auto resolve = [&](const Location& location) -> Operand {
    switch (location.kind) {
      case Location::Kind::arena:
        return on_host ? Operand{host + location.offset}
                       : Operand{nullptr, workspace.block(location.index), location.offset};
      case Location::Kind::input: return inputs[location.index].advanced(location.offset);
      case Location::Kind::output: return outputs[location.index].advanced(location.offset);
      case Location::Kind::constant: return {constants_[location.index].raw_data()};
      default: return {};
    }
  };
  using Clock = std::chrono::steady_clock;
  for (const Step& step : steps_) {
    if (!step.kernel.kernel && !observer) continue;
    if (!steps.empty() && !steps[&step - steps_.data()]) continue;
    if (hooks.checkpoint) hooks.checkpoint();
    const std::span all(
        operands, std::transform(step.operands.begin(), step.operands.end(), operands, resolve));
    const RunContext context{all.first(all.size() - step.outputs.size()),
                             all.last(step.outputs.size()),
                             scratch,
                             executor,
                             {workspace.fault_log(), static_cast<int32_t>(&step - steps_.data())}};
    const Clock::time_point start = observer ? Clock::now() : Clock::time_point();
    try {
      step.kernel.run(context);
    } catch (const Error& error) {
      fail(error.kind(), "node \"{}\": {}", step.layer.name, error.what());
    }
    if (!observer) continue;
    backend_->finish();
    report(step, context, std::chrono::duration<double>(Clock::now() - start).count(), observer);
  }
  if (logs_faults_) raise_fault(workspace);
}

void Plan::report(const Step& step, const RunContext& context, double seconds,
                  const LayerObserver& observer) const {
  Layer layer = step.layer;
  layer.seconds = step.kernel.kernel ? seconds : 0;
  for (const auto& [name, info] : step.outputs) {
    const Operand& place = context.outputs[layer.outputs.size()];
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
    const Step& step = steps_.at(fault->step);
    fail(fault->error.kind(), "node \"{}\": {}: {}", step.layer.name, step.kernel.op,
         fault->error.what());
  }
}

}  // namespace foveal::graph
