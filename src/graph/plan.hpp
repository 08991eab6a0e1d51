#pragma once

#include <span>
#include <vector>

#include "graph/ir.hpp"
#include "runtime/configure.hpp"

namespace foveal::graph {

// A graph with its kernels configured and its memory laid out. Runs do not change it.
class Plan {
 public:
  Plan(Ir ir, Backend& backend, WeightCache& weights);

  // The tensors that run() fills.
  const std::vector<TensorInfo>& output_infos() const { return output_infos_; }
  // Without the packed weights.
  const MemoryUse& memory_use() const { return memory_; }
  int64_t workspace_bytes() const {
    return memory_.arena + memory_.scratch + round_up(operand_bytes_, cache_line);
  }

  // The tensors are dense and on the host. Without an observer it allocates nothing.
  void run(std::span<std::byte* const> inputs, std::span<std::byte* const> outputs,
           std::byte* workspace, Executor& executor, const LayerObserver& observer) const;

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
  };

  class Builder;

  bool flushes_subnormals_;
  std::vector<Step> steps_;
  std::vector<Tensor> constants_;
  std::vector<TensorInfo> output_infos_;
  MemoryUse memory_;
  int64_t operand_bytes_ = 0;
};

}  // namespace foveal::graph
