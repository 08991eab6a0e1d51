#pragma once

#include <optional>

#include "graph/plan.hpp"

namespace foveal::graph {

// A graph, optimised and planned. With a large batch it has two plans: a head that takes one image
// at a time through the large maps, and the rest, which takes the whole batch.
class Program {
 public:
  Program(Ir ir, Backend& backend, WeightCache& weights);

  const std::vector<TensorInfo>& output_infos() const { return rest_->output_infos(); }
  // Without the packed weights.
  MemoryUse memory_use() const;

  // The tensors are dense and in the back end's memory. Outputs that are not `wanted` may be
  // written in part.
  void run(std::vector<Operand> inputs, std::span<const Operand> outputs, const Selection& wanted,
           Workspace& workspace, const Hooks& hooks) const;

 private:
  void run_head(std::span<const Operand> inputs, std::span<const Operand> outputs,
                const Selection& steps, const Workspace& workspace, const Hooks& hooks) const;

  Backend& backend_;
  Executor& executor_;
  std::optional<Plan> head_;
  std::optional<Plan> rest_;
  int64_t images_ = 0;
  // How many images go through the head at once.
  int64_t lanes_ = 1;
  // From one image to the next: in each input, and then in each of the head's outputs.
  std::vector<int64_t> image_bytes_;
  // Those outputs begin the workspace.
  std::vector<int64_t> handover_offsets_;
  int64_t handover_bytes_ = 0;
};

}  // namespace foveal::graph
