#pragma once

// Rows against one head's keys or values. Unlike a Gemm's weights, these are packed in each run,
// and multiplied a range at a time.

#include <span>

#include "core/window.hpp"
#include "cpu/kernels/panels.hpp"
#include "cpu/kernels/tiles/tiles.hpp"

namespace foveal::cpu {

class HeadProduct {
 public:
  // B as it lies. One of its strides, which count elements, is 1.
  struct Matrix {
    DataType type;
    int64_t depth;
    int64_t columns;
    int64_t depth_stride;
    int64_t column_stride;
    float factor = 1;
  };
  // In bytes.
  struct Rows {
    std::byte* data;
    int64_t stride;
  };

  HeadProduct() = default;
  // Unless it packs, the tiles are those of f32, and it multiplies the rows one by one.
  HeadProduct(const TileKernel& tiles, bool packs, const PanelKernels& kernels, const Matrix& b);

  // Ranges begin at multiples of these, and end there or with B.
  int64_t column_unit() const { return packs_ ? tiles_->panel_width : 1; }
  int64_t depth_unit() const { return step_; }
  int64_t packed_bytes() const;
  // In floats.
  int64_t workspace() const;
  // Whether A's rows are not simply f32.
  bool converts() const { return tiles_->arithmetic != Arithmetic::f32; }
  // For a row of A that covers so much of the depth.
  int64_t row_bytes(int64_t depth) const;
  // In nanoseconds, for one row against all of B.
  double row_cost() const;

  // Returns what to multiply by.
  const std::byte* pack(const std::byte* b, float* workspace, std::byte* packed) const;
  void copy_rows(const std::byte* from, int64_t stride, DataType type, int64_t rows, int64_t depth,
                 Rows to) const;
  // out = a·B[depth, columns], or with `adds` out + that. `row_offsets` are 0, 1, 2 and so on.
  void multiply(Rows a, std::span<const int64_t> row_offsets, const std::byte* b, Window depth,
                Window columns, Rows out, bool adds) const;

 private:
  int64_t packed_width(int64_t column) const;

  const TileKernel* tiles_ = nullptr;
  bool packs_ = false;
  const PanelKernels* kernels_ = nullptr;
  Matrix b_{};
  int64_t step_ = 1;
  int64_t panel_stride_ = 0;
};

}  // namespace foveal::cpu
