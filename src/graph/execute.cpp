#include "graph/run.hpp"

namespace foveal::graph {

void Session::Run::execute(const Subgraph& graph, size_t end) {
  const auto add_flags = [&](const Trace& trace, std::vector<int64_t>& variables) {
    for (const Growth& growth : trace.growths()) {
      variables.push_back(link_for(trace, growth) != nullptr ? 1 : 0);
    }
  };
  for (size_t next = 0; next < end;) {
    if (hooks_.checkpoint) hooks_.checkpoint();
    const Step& step = graph.steps[next];
    if (step.kind == Step::Kind::loop) {
      in_node_context(step.name, [&] { execute_loop(step); });
      ++next;
      continue;
    }
    const Prepared prepared = session_.prepare(graph, next, bindings_, variables_, add_flags);
    if (prepared.trace->links().end == next) {
      in_node_context(step.name, [&] { execute_branch(step); });
      ++next;
      continue;
    }
    next = prepared.trace->links().end;
    // What later traces will read is known only once they are traced.
    const bool is_last = &graph == &main_ && next >= end;
    execute_trace(prepared, is_last ? wanted_of(*prepared.trace) : Selection());
  }
}

void Session::Run::execute_branch(const Step& step) {
  const Subgraph& body = step.bodies.at(is_true(bindings_.on_host(step.inputs[0])) ? 0 : 1);
  execute(body, body.steps.size());
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    if (step.outputs[i] != no_slot) bindings_[step.outputs[i]] = bindings_.at(body.outputs[i]);
  }
}

void Session::Run::execute_loop(const Step& step) {
  const Subgraph& body = step.bodies[0];
  const bool has_limit = step.inputs[0] != no_slot;
  const bool has_condition = step.inputs[1] != no_slot;
  const int64_t limit = has_limit ? trip_limit_of(bindings_.on_host(step.inputs[0])) : INT64_MAX;
  // Without a condition, its length is known at once.
  if (has_limit && !has_condition) check_trip_count(limit);

  // The condition, and then the carried values.
  const std::span carried = std::span(body.inputs).subspan(1);
  std::vector<Binding> next = {has_condition ? bindings_.at(step.inputs[1])
                                             : Binding{Tensor::scalar(true)}};
  for (const int slot : std::span(step.inputs).subspan(2)) next.push_back(bindings_.at(slot));
  std::vector<GrowingList> lists(step.empty_lists.begin(), step.empty_lists.end());
  for (int64_t trip = 0;; ++trip) {
    for (size_t i = 0; i < carried.size(); ++i) bindings_[carried[i]] = std::move(next[i]);
    if (trip >= limit || (has_condition && !is_true(bindings_.on_host(carried[0])))) break;
    check_trip_count(++trips_);
    if (hooks_.checkpoint) hooks_.checkpoint();
    bindings_[body.inputs[0]] = {Tensor::scalar(trip), true};
    renew_seeds();
    execute(body, body.steps.size());
    for (size_t i = 0; i < carried.size(); ++i) next[i] = bindings_.at(body.outputs[i]);
    for (size_t i = 0; i < lists.size(); ++i) {
      lists[i].append(bindings_.on_host(body.outputs[carried.size() + i]));
    }
  }
  const size_t values = carried.size() - 1;
  for (size_t i = 0; i < step.outputs.size(); ++i) {
    if (step.outputs[i] == no_slot) continue;
    bindings_[step.outputs[i]] =
        i < values ? bindings_[carried[i + 1]] : Binding{lists[i - values].tensor(), true};
  }
}

Stream::Link* Session::Run::link_for(const Trace& trace, const Growth& growth) {
  for (Stream::Link& link : links_) {
    if (main_.inputs[link.input] == trace.links().input_slots[growth.input] &&
        main_.outputs[link.output] == trace.links().output_slots[growth.output]) {
      return &link;
    }
  }
  return nullptr;
}

Selection Session::Run::wanted_of(const Trace& trace) const {
  if (chosen_.empty()) return {};
  const std::vector<int>& slots = trace.links().output_slots;
  Selection wanted(slots.size());
  for_each_wanted([&](size_t port) {
    const auto found = std::find(slots.begin(), slots.end(), main_.outputs[port]);
    if (found != slots.end()) wanted[found - slots.begin()] = true;
  });
  return wanted;
}

void Session::Run::execute_trace(const Prepared& prepared, const Selection& wanted) {
  const TraceLinks& links = prepared.trace->links();
  const Executable& executable = prepared.sized->executable;
  inputs_.assign(links.input_slots.size(), {});
  results_.clear();
  results_.resize(links.output_slots.size());
  for (const Growth& growth : executable.program().growths()) {
    const Tensor grown = link_for(*prepared.trace, growth)
                             ->buffer.extend(bindings_[links.input_slots[growth.input]].tensor,
                                             executable.output_info(growth.output), growth.axis);
    inputs_[growth.input] = Operand::of(grown);
    results_[growth.output] = {grown, true};
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (inputs_[i].data == nullptr) {
      inputs_[i] = Operand::of(bindings_.as_operand(links.input_slots[i]));
    }
  }
  outputs_.resize(results_.size());
  for (size_t i = 0; i < results_.size(); ++i) {
    if (!results_[i].tensor.present()) {
      results_[i] = room_for(links.output_slots[i], executable.output_info(i));
    }
    outputs_[i] = Operand::of(results_[i].tensor);
  }
  executable.run(inputs_, outputs_, wanted, workspace_, hooks_);

  for (const auto& [slot, source] : links.aliases) bindings_[slot] = bindings_[source];
  for (size_t i = 0; i < results_.size(); ++i) {
    bindings_[links.output_slots[i]] = std::move(results_[i]);
  }
  for (const auto* known : {&links.constants, &prepared.sized->literals}) {
    for (const auto& [slot, tensor] : *known) bindings_[slot] = {tensor};
  }
}

}  // namespace foveal::graph
