#pragma once

#include <span>
#include <vector>

#include "graph/ir.hpp"
#include "graph/workspace.hpp"
#include "runtime/configure.hpp"

namespace foveal::graph {

// What the caller has asked to be called in a run. Either may be null.
struct Hooks {
  const LayerObserver& observer;
  const Checkpoint& checkpoint;
};

// One flag per output or step. Empty stands for all.
using Selection = std::vector<bool>;

// A graph with its kernels configured and its memory laid out. Runs do not change it.
class Plan {
 public:
  Plan(Ir ir, Backend& backend, WeightCache& weights);

  // The tensors that run() fills.
  const std::vector<TensorInfo>& output_infos() const { return output_infos_; }
  // Without the packed weights.
  const MemoryUse& memory_use() const { return memory_; }
  int64_t host_bytes() const {
    return host_arena_bytes() + memory_.scratch + round_up(operand_bytes_, cache_line);
  }
  // The sizes of the arena's buffers, where it is in a device's memory.
  const std::vector<int64_t>& blocks() const { return blocks_; }

  // The steps that some outputs need, followed by the inputs that those read.
  Selection steps_for(const Selection& outputs) const;

  // The tensors are dense and in the back end's memory. `host` is its part of the workspace's.
  // Without an observer it allocates nothing, and waits for the device only to look for faults.
  void run(std::span<const Operand> inputs, std::span<const Operand> outputs,
           const Selection& steps, const Workspace& workspace, std::byte* host, Executor& executor,
           const Hooks& hooks) const;

 private:
  struct Location {
    enum class Kind { nowhere, arena, input, output, constant };
    Kind kind = Kind::nowhere;
    size_t index = 0;
    int64_t offset = 0;
  };

  struct Step {
    ConfiguredKernel kernel;
    // The inputs, and then the outputs.
    std::vector<Location> operands;
    std::vector<std::pair<std::string, TensorInfo>> outputs;
    // All but its outputs and time.
    Layer layer;
    // Of the values that it reads, numbered as by steps_for().
    std::vector<size_t> sources;
  };

  class Builder;

  int64_t host_arena_bytes() const { return backend_->has_own_memory() ? 0 : memory_.arena; }
  void report(const Step& step, const RunContext& context, double seconds,
              const LayerObserver& observer) const;
  void raise_fault(const Workspace& workspace) const;

  Backend* backend_;
  bool logs_faults_ = false;
  std::vector<int64_t> blocks_;
  std::vector<Step> steps_;
  std::vector<Tensor> constants_;
  std::vector<TensorInfo> output_infos_;
  size_t input_count_ = 0;
  MemoryUse memory_;
  int64_t operand_bytes_ = 0;
};

}  // namespace foveal::graph
