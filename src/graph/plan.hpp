#pragma once

#include <span>
#include <vector>

#include "graph/loop_board.hpp"
#include "graph/schedule.hpp"
#include "graph/worker_limit.hpp"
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
    return {.arena = arena_.bytes,
            .live_peak = arena_.live_peak,
            .scratch = shared_bytes_ + workers_ * worker_bytes_};
  }
  // The arena, the shared scratch memory, each worker's operands and scratch memory, and the board.
  int64_t host_bytes() const { return board_offset() + LoopBoard::bytes_for(loops_, workers_); }
  // The sizes of the arena's buffers, where it is in a device's memory.
  const std::vector<int64_t>& blocks() const { return blocks_; }

  // The tensors are in the back end's memory. `host` is its part of the workspace's. Without an
  // observer it allocates nothing, and waits for the device only to look for faults.
  void run(std::span<const Operand> inputs, std::span<const Operand> outputs,
           const Selection& steps, const Workspace& workspace, std::byte* host, Executor& executor,
           const Hooks& hooks) const;

 private:
  class Run;
  class Walk;

  // Of a class.
  struct Kernels {
    // One for all its steps, or one each. None if they are free.
    std::vector<ConfiguredKernel> members;
    // Per step. Null if there are none.
    std::shared_ptr<const std::vector<std::vector<Substitute>>> substitutes;
    bool is_shared = false;
    int64_t shared_bytes = 0;
    int64_t worker_bytes = 0;
    bool logs_faults = false;
    // None unless all the workers can call them.
    std::optional<LoopCount> loops;
  };

  Plan(const Schedule& schedule, Backend& backend, Layouts::Sized layouts)
      : schedule_(&schedule),
        backend_(&backend),
        layouts_(std::move(layouts)),
        workers_(worker_count(backend.executor())) {}

  void describe(const Schedule::Step& step, Request& request) const;
  void validate(const Schedule::Step& step, Request& request) const;
  Kernels make_kernels(const Schedule::NodeClass& node_class, const Kernels* previous,
                       Request& request, const Consumed& consumed) const;
  std::optional<LoopCount> count_loops_of(const Kernels& kernels, const Schedule::Step& step) const;
  void make_literals(const Sizing& sizing, const Plan* previous);
  void measure_blocks();

  int64_t flops_of(const Schedule::Step& step) const;
  const ConfiguredKernel* kernel_of(const Schedule::Step& step) const;
  int64_t host_arena_bytes() const { return backend_->has_own_memory() ? 0 : arena_.bytes; }
  int64_t operand_bytes() const {
    return round_up(schedule_->most_operands * int64_t{sizeof(Operand)}, cache_line);
  }
  int64_t worker_stride() const { return operand_bytes() + worker_bytes_; }
  int64_t board_offset() const {
    return host_arena_bytes() + shared_bytes_ + workers_ * worker_stride();
  }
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
  int workers_;
  int64_t shared_bytes_ = 0;
  int64_t worker_bytes_ = 0;
  int64_t loops_ = 0;
  // Null unless a step that all the workers can call is worth several.
  std::unique_ptr<WorkerLimit> worker_limit_;
  bool logs_faults_ = false;
};

}  // namespace foveal::graph
