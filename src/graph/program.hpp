#pragma once

#include <optional>

#include "graph/plan.hpp"

namespace foveal::graph {

// An optimised graph, blocked for the cache and placed. That depends on which sizes are 0 or 1, and
// on which maps are large, so it has guards of its own. With a large batch it has two schedules: a
// head that takes one image at a time through the large maps, and the rest, which takes them all.
class Program {
 public:
  // For the example that the graph's symbols have now.
  Program(Ir ir, std::vector<Growth> growing, Backend& backend, WeightCache& weights);

  const std::vector<Growth>& growths() const { return growths_; }

 private:
  friend class Executable;

  Backend& backend_;
  WeightCache& weights_;
  std::vector<Growth> growths_;
  Formulas formulas_;
  std::optional<Schedule> head_;
  std::optional<Schedule> rest_;
  Formulas::Index images_ = 0;
  // Per input: whether it has a part for each image.
  std::vector<bool> is_batch_;
};

// A program for one set of sizes.
class Executable {
 public:
  // For the program's own example. If it `is_only` one, weights go as soon as they are packed,
  // which keeps the peak near one copy of the model.
  static Executable first_of(const std::shared_ptr<Program>& program,
                             std::span<const int64_t> variables, bool is_only);
  // None if the program does not serve these sizes. `previous` is of the same program, or null.
  static std::optional<Executable> resize(const std::shared_ptr<const Program>& program,
                                          std::span<const int64_t> variables,
                                          const Executable* previous);

  const Program& program() const { return *program_; }
  const TensorInfo& output_info(size_t index) const { return rest_->output_info(index); }
  // Without the weights.
  MemoryUse memory_use() const;

  // The tensors are in the back end's memory, and dense unless they grow. It appends to `inputs`.
  // Outputs that are not `wanted` may be written in part.
  void run(std::vector<Operand>& inputs, std::span<const Operand> outputs, const Selection& wanted,
           Workspace& workspace, const Hooks& hooks) const;

 private:
  explicit Executable(std::shared_ptr<const Program> program) : program_(std::move(program)) {}

  // `releasing` is null, or the same program.
  bool make_plans(std::span<const int64_t> variables, const Executable* previous,
                  Program* releasing);
  void run_head(std::span<const Operand> inputs, std::span<const Operand> outputs,
                const Selection& steps, const Workspace& workspace, const Hooks& hooks) const;

  std::shared_ptr<const Program> program_;
  std::vector<int64_t> values_;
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
