#pragma once

#include <list>
#include <map>

#include "core/fork.hpp"
#include "graph/ports.hpp"
#include "graph/program.hpp"
#include "graph/stream.hpp"
#include "graph/trace.hpp"

namespace foveal::graph {

// Runs a blueprint on a device, for any number of threads: it plans stages as new shapes come,
// keeps the most recent, and lends each run its working memory.
class Session {
 public:
  Session(Blueprint blueprint, Device device);

  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  const Device& device() const { return device_; }
  const std::set<std::filesystem::path>& files() const { return files_; }
  const std::map<std::string, std::string>& metadata() const { return metadata_; }

  // `chosen` is empty for all outputs, and `stream` may be null.
  NamedTensors run(const NamedTensors& inputs, std::span<const ChosenOutput> chosen, Stream* stream,
                   const Hooks& hooks);
  MemoryUse memory_use();

 private:
  // Plans kept for each place where a stage can begin.
  static constexpr size_t max_plans = 16;

  struct Stage {
    StageLinks links;
    Program program;
  };

  class Run;

  void plan_ahead();
  std::shared_ptr<const Stage> find_stage(size_t begin, const std::vector<Binding>& bindings);
  std::shared_ptr<const Stage> stage_for(size_t begin, const std::vector<Binding>& bindings);
  std::shared_ptr<const Stage> add_stage(TracedStage traced);
  Workspace borrow_workspace();
  void give_back(Workspace workspace);

  Device device_;
  std::set<std::filesystem::path> files_;
  std::map<std::string, std::string> metadata_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<int> input_slots_;
  std::vector<int> output_slots_;
  std::vector<std::string> slot_names_;
  size_t step_count_;
  // Per output: how many steps it takes until no other can write it.
  std::vector<size_t> steps_until_final_;

  // Planning is slow, so it has a lock of its own, which runs of known shapes never take.
  ForkSafeMutex planning_mutex_;
  // None once the only possible plan is made, which frees the unpacked weights.
  std::optional<StageTracer> tracer_;
  WeightCache weights_;

  ForkSafeMutex mutex_;
  // By first step, most recently used first.
  std::map<size_t, std::list<std::shared_ptr<const Stage>>> stages_;
  std::vector<Workspace> idle_workspaces_;
};

}  // namespace foveal::graph
