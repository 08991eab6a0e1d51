#pragma once

#include "graph/seeds.hpp"
#include "graph/session.hpp"

namespace foveal::graph {

// One run of a session. run.cpp has what the caller gives and gets, and execute.cpp the steps
// between.
class Session::Run {
 public:
  Run(Session& session, std::span<const ChosenOutput> chosen, Stream* stream, const Hooks& hooks);

  // One per input, and null for those that are not given.
  void bind(std::span<const Tensor* const> given, std::optional<uint64_t> seed);
  void compute();
  NamedTensors finish();

 private:
  // These two take the place of a result among those that are returned.
  size_t port_of(size_t result) const { return chosen_.empty() ? result : chosen_[result].port; }
  bool has_destination(size_t result) const {
    return !chosen_.empty() && chosen_[result].destination.present();
  }
  void for_each_wanted(FunctionRef<void(size_t port)> visit) const;
  void bind_input(size_t index, const Tensor& given);
  void renew_seeds();
  Binding room_for(int slot, const TensorInfo& info);
  bool can_compute_into(const ChosenOutput& output);
  Tensor own_output(size_t port);
  Tensor result_at(size_t result);
  Tensor deliver(size_t result, const Tensor& output) const;

  // Runs at least the steps before `end`.
  void execute(const Subgraph& graph, size_t end);
  void execute_branch(const Step& step);
  void execute_loop(const Step& step);
  void execute_trace(const Prepared& prepared, const Selection& wanted);
  Selection wanted_of(const Trace& trace) const;
  // Null unless the stream feeds that output back to that input.
  Stream::Link* link_for(const Trace& trace, const Growth& growth);

  Session& session_;
  const Subgraph& main_;
  std::span<const ChosenOutput> chosen_;
  const Hooks& hooks_;
  Bindings bindings_;
  std::optional<Stream::Turn> turn_;
  std::span<Stream::Link> links_;
  std::optional<Seeds> seeds_;
  bool stays_on_device_ = false;
  Workspace workspace_;
  int64_t trips_ = 0;
  // The memory that the caller has been given.
  std::vector<const void*> handed_over_;
  // Kept from trace to trace, so that a loop's trips allocate little.
  std::vector<int64_t> variables_;
  std::vector<Operand> inputs_;
  std::vector<Operand> outputs_;
  std::vector<Binding> results_;
};

}  // namespace foveal::graph
