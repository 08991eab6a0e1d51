#pragma once

#include <map>

#include "graph/ports.hpp"
#include "graph/shortcut.hpp"

namespace foveal::graph {

// Runs a blueprint on a device, for any number of threads. It traces steps as they are first
// reached, resizes the traces for new shapes, and lends each run its working memory.
class Session {
 public:
  Session(Blueprint blueprint, Device device);

  // Without the hidden ones.
  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  const Device& device() const { return device_; }
  const std::set<std::filesystem::path>& files() const { return blueprint_.files; }
  const std::map<std::string, std::string>& metadata() const { return blueprint_.metadata; }
  const std::vector<std::string>& signatures() const { return blueprint_.signatures; }
  const std::string& signature() const { return blueprint_.signature; }
  std::optional<size_t> file_digest() const { return blueprint_.file_digest; }
  bool is_stateful() const { return !blueprint_.variables.empty(); }

  // `chosen` is empty for all outputs, and `stream` may be null.
  NamedTensors run(const NamedTensors& inputs, std::span<const ChosenOutput> chosen, Stream* stream,
                   const Hooks& hooks, std::optional<uint64_t> seed = {});
  MemoryUse memory_use();

 private:
  class Run;

  struct Prepared {
    std::shared_ptr<const Trace> trace;
    std::shared_ptr<const Trace::Sized> sized;
  };
  // Appends to a trace's variables whether each of its growths is to be in place.
  using AddFlags = FunctionRef<void(const Trace&, std::vector<int64_t>&)>;

  void plan_ahead();
  // For the steps from `begin` on. `variables` is working memory.
  Prepared prepare(const Subgraph& graph, size_t begin, Bindings& bindings,
                   std::vector<int64_t>& variables, AddFlags add_flags);
  static Prepared prepare_known(const Recent<Trace>& traces, Bindings& bindings,
                                std::vector<int64_t>& variables, AddFlags add_flags);
  Recent<Trace>& traces_at(const Step& step);
  Workspace borrow_workspace();
  void give_back(Workspace workspace);

  Device device_;
  WeightCache weights_;
  // Runs read only what tracing leaves alone: not its slots, nor its steps' expansions.
  Blueprint blueprint_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<std::string> slot_names_;
  std::map<int, Tensor> constants_;
  // Per output: how many steps it takes until no other can write it.
  std::vector<size_t> steps_until_final_;
  std::optional<Shortcut> shortcut_;
  // Those that have drawn random numbers without a seed.
  std::atomic<uint64_t> unseeded_runs_ = 0;

  // Tracing is slow, so it has a lock of its own, which resizing never takes.
  ForkSafeMutex tracing_mutex_;
  // None once the only possible trace is made.
  std::optional<Tracing> tracing_;

  ForkSafeMutex mutex_;
  // By first step.
  std::map<const Step*, Recent<Trace>> traces_;
  std::vector<Workspace> idle_workspaces_;
};

}  // namespace foveal::graph
