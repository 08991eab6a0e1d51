#pragma once

// A product's weights as they are stored: whole numbers or floats, or a BlockProduct's blocks.

#include "cpu/engines/product_form.hpp"
#include "cpu/kernels/blocks.hpp"
#include "cpu/kernels/panels.hpp"

namespace foveal::cpu {

class StoredWeights {
 public:
  // `form` must outlive it.
  StoredWeights(Request& request, const ProductForm& form);

  DataType type() const { return type_; }
  bool has_blocks() const { return blocks_.bits != 0; }
  // Of a column's first weight, in elements.
  int64_t offset_of(int64_t matrix, int64_t group, int64_t column) const;

  // Fills in where the gathering is from.
  void gather(Gathering& gathering, const std::byte* weights, int64_t offset) const;
  void gather_blocks(const RunContext& context, int64_t column, int64_t first_row,
                     const Gathering& gathering) const;
  // Null, or where the blocks from that column on lie.
  const std::byte* blocks_from(const RunContext& context, int64_t column) const;

  // out += α·a·B, for one row of f32 and some of a matmul's columns.
  void multiply_row(const RunContext& context, int64_t matrix, Window columns, const float* a,
                    float* workspace, float* out) const;
  // In floats.
  int64_t row_workspace() const {
    return has_blocks() ? cpu::row_workspace(blocks_.blocks * blocks_.block) : 0;
  }

 private:
  BlockColumns blocks_at(const RunContext& context, Window columns) const;

  const ProductForm& form_;
  const PanelKernels& panel_kernels_;
  const BlockKernels& block_kernels_;
  DataType type_;
  // Without its addresses.
  BlockColumns blocks_{};
  bool has_zero_points_ = false;
};

}  // namespace foveal::cpu
