#pragma once

// The driver of convolutions, deconvolutions and matmuls, in every arithmetic. It joins four parts:
// a row source, a tile kernel, packed weights and an epilogue. A task takes a band of rows through
// some panels of weights.

#include "cpu/engines/product_weights.hpp"
#include "cpu/engines/result_stage.hpp"
#include "cpu/engines/row_ranges.hpp"
#include "cpu/engines/work_split.hpp"

namespace foveal::cpu {

class Contraction final : public Kernel {
 public:
  explicit Contraction(Request& request);

  void run(const RunContext& context) const override;
  bool is_only_loops() const override { return !ranges_; }
  Window first_weights(const Executor& executor, int worker) const override;

 private:
  struct Task : WorkSplit::Task {
    const RunContext& context;
    int worker;
    // Null unless they were packed before the tasks began.
    const std::byte* weights;
    Nest::Offsets offsets;
    int64_t slice;
  };

  void run_task(const Task& task, const RowScale* scales) const;
  // `rows` has the task's rows of A.
  void run_phase(const Task& task, size_t index, const Block& rows) const;
  // Points a block at the bias, the residual and the result.
  void aim(Block& block, const Task& task, const Phase& phase, int64_t line, int64_t column) const;
  void multiply(const Task& task, const Gemm& gemm, Block& block) const;
  void multiply_by_tap(const Task& task, Block block) const;

  const TileKernel& tiles_;
  // Whether it leaves out the taps in the padding, and whether its one row reads B as it lies.
  bool skips_padding_;
  ProductForm form_;
  bool reads_unpacked_;
  DataType x_type_;
  StoredWeights stored_;
  std::optional<IntegerTerms> terms_;
  std::optional<RowRanges> ranges_;
  // Unless the result is of integers.
  std::optional<ResultStage> result_;
  RowSource rows_;
  std::optional<ProductWeights> weights_;
  // Whether a band's lines lie evenly in the result, and so can be one block.
  bool joins_lines_ = false;
  WorkSplit split_;
  // For going tap by tap: a product over one tap, and one over none for the epilogue.
  std::optional<std::array<Gemm, 2>> tap_gemms_;
  Scratch<float> sums_;
  Scratch<std::byte> partial_;
  Scratch<int32_t> row_sums_;
};

}  // namespace foveal::cpu
