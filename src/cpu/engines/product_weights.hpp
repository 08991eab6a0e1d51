#pragma once

// A product's weights as panels: for each matrix, each phase and each group.

#include "cpu/engines/gemm.hpp"
#include "cpu/engines/integer_terms.hpp"
#include "cpu/engines/packed_weights.hpp"
#include "cpu/engines/row_source.hpp"
#include "cpu/engines/stored_weights.hpp"

namespace foveal::cpu {

class ProductWeights {
 public:
  struct Panels {
    int64_t matrix;
    size_t phase;
    int64_t group;
    int64_t first;
    int64_t count = 1;
  };

  // The first three must outlive it. `terms` is null for floats.
  ProductWeights(const ProductForm& form, const RowSource& rows, const StoredWeights& stored,
                 const TileKernel& tiles, const IntegerTerms* terms);
  ProductWeights(const ProductWeights&) = delete;
  ProductWeights& operator=(const ProductWeights&) = delete;

  const Gemm& gemm(size_t phase) const { return phases_[phase].gemm; }

  // Plans the packing, for a run in which so many tasks read each panel.
  void plan(Kernel& kernel, Request& request, int64_t readers);
  // Where these panels of the first matrix and phase are, as far as they are worth fetching early.
  Window bytes_of(Window units) const;
  // In a run, before the work is shared out.
  const std::byte* prepare(const RunContext& context) const;
  // In a task, until its next call.
  const std::byte* get(const RunContext& context, const std::byte* prepared, const Panels& panels,
                       int worker) const;

  // Null, or what takes the weights' zero points off: a panel whose only column is ones.
  const Gemm* row_sum_gemm(size_t phase) const {
    return ones_ ? &phases_[phase].row_sum_gemm : nullptr;
  }
  const std::byte* ones(size_t phase) const { return (*ones_)[phase].raw_data(); }

 private:
  struct PackedPhase {
    Gemm gemm;
    int64_t offset;
    Gemm row_sum_gemm = {};
  };

  Panels panel_of(int64_t part) const;
  int64_t offset_of(const Panels& panels) const;
  // Without its addresses, and for the first tap.
  Gathering gathering_of(const Panels& panel) const;
  int64_t source_of(const Panels& panel) const;
  // `context` is null unless a task packs.
  void pack(const Panels& panel, const PackedWeights::Job& job, const RunContext* context) const;
  void gather(const Panels& panel, Window depth, const PackedWeights::Job& job,
              const RunContext* context, float* to) const;
  int64_t piece_depth(size_t phase) const;
  int64_t first_channel(const Panels& panel) const;
  std::vector<Tensor> make_ones() const;

  const ProductForm& form_;
  const RowSource& rows_;
  const StoredWeights& stored_;
  const TileKernel& tiles_;
  const IntegerTerms* terms_;
  const PanelKernels* kernels_ = nullptr;
  size_t companion_ = PackedWeights::no_input;
  std::vector<PackedPhase> phases_;
  int64_t matrix_bytes_ = 0;
  std::shared_ptr<const std::vector<Tensor>> ones_;
  // If it is empty, each task packs what it reads.
  std::optional<PackedWeights> whole_;
  Scratch<std::byte> own_panels_;
  Scratch<float> workspace_;
};

}  // namespace foveal::cpu
