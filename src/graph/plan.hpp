#pragma once

#include <span>
#include <vector>

#include "graph/schedule.hpp"
#include "graph/workspace.hpp"
#include "runtime/configure.hpp"

namespace foveal::graph {

// What the caller has asked to be called in a run. Either may be null.
struct Hooks {
  const LayerObserver& observer;
  const Checkpoint& checkpoint;
};

// A schedule for one set of sizes, with its kernels and its memory laid out. Runs do not change it.
class Plan {
 public:
  struct Sizing {
    Backend& backend;
    WeightCache& weights;
    std::span<const int64_t> values;
    // Per value: whether it differs from that of the previous plan.
    const std::vector<bool>& is_new;
  };
  // Hears of each constant that a step's kernel will not read in runs.
  using Consumed = std::function<void(size_t step, size_t input)>;

  // It shares with `previous`, which may be null, all that the new sizes leave as it was. None if
  // the placement does not hold for them.
  static std::optional<Plan> resize(const Schedule& schedule, const Sizing& sizing,
                                    const Plan* previous, const Consumed& consumed = {});

  const Schedule& schedule() const { return *schedule_; }
  const TensorInfo& input_info(size_t index) const {
    return layouts_.infos[schedule_->input_layouts[index]];
  }
  // Of the tensors that run() fills.
  const TensorInfo& output_info(size_t index) const {
    return layouts_.infos[schedule_->output_layouts[index]];
  }
  // Without the weights.
  MemoryUse memory_use() const {
    return {.arena = arena_.bytes, .live_peak = arena_.live_peak, .scratch = scratch_bytes_};
  }
  int64_t host_bytes() const {
    return host_arena_bytes() + scratch_bytes_ +
           round_up(schedule_->most_operands * int64_t{sizeof(Operand)}, cache_line);
  }
  // The sizes of the arena's buffers, where it is in a device's memory.
  const std::vector<int64_t>& blocks() const { return blocks_; }

  // The tensors are in the back end's memory. `host` is its part of the workspace's. Without an
  // observer it allocates nothing, and waits for the device only to look for faults.
  void run(std::span<const Operand> inputs, std::span<const Operand> outputs,
           const Selection& steps, const Workspace& workspace, std::byte* host, Executor& executor,
           const Hooks& hooks) const;

 private:
  // Of a class.
  struct Kernels {
    // One for all its steps, or one each. None if they are free.
    std::vector<ConfiguredKernel> members;
    // Per step. Null if there are none.
    std::shared_ptr<const std::vector<std::vector<Substitute>>> substitutes;
    bool is_shared = false;
    int64_t scratch_bytes = 0;
    bool logs_faults = false;
  };

  Plan(const Schedule& schedule, Backend& backend, Layouts::Sized layouts)
      : schedule_(&schedule), backend_(&backend), layouts_(std::move(layouts)) {}

  void describe(const Schedule::Step& step, Request& request) const;
  void validate(const Schedule::Step& step, Request& request) const;
  Kernels make_kernels(const Schedule::NodeClass& node_class, const Kernels* previous,
                       Request& request, const Consumed& consumed) const;
  void make_literals(const Sizing& sizing, const Plan* previous);
  void measure_blocks();

  int64_t flops_of(const Schedule::Step& step) const;
  const ConfiguredKernel* kernel_of(const Schedule::Step& step) const;
  int64_t host_arena_bytes() const { return backend_->has_own_memory() ? 0 : arena_.bytes; }
  void report(size_t step, const RunContext& context, double seconds,
              const LayerObserver& observer) const;
  void raise_fault(const Workspace& workspace) const;

  const Schedule* schedule_;
  Backend* backend_;
  Layouts::Sized layouts_;
  Arena::Sized arena_;
  std::vector<std::shared_ptr<const Kernels>> kernels_;
  std::vector<Tensor> literals_;
  std::vector<int64_t> blocks_;
  int64_t scratch_bytes_ = 0;
  bool logs_faults_ = false;
};

}  // namespace foveal::graph
