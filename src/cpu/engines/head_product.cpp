#include "cpu/engines/head_product.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "core/memory.hpp"

namespace foveal::cpu {

namespace {

// So many steps of a panel are gathered as f32, and then encoded.
constexpr int64_t piece_depth = 64;

}  // namespace

HeadProduct::HeadProduct(const TileKernel& tiles, bool packs, const PanelKernels& kernels,
                         const Matrix& b)
    : tiles_(&tiles), packs_(packs), kernels_(&kernels), b_(b) {
  if (!packs) return;
  step_ = std::min(round_up(std::max<int64_t>(b.depth, 1), tiles.group), tiles.max_step);
  panel_stride_ = checked_multiply(round_up(b.depth, step_), column_unit() * tiles.weight_element);
}

int64_t HeadProduct::packed_bytes() const {
  return checked_multiply(ceil_div(b_.columns, column_unit()), panel_stride_);
}

int64_t HeadProduct::workspace() const { return converts() ? piece_depth * column_unit() : 0; }

int64_t HeadProduct::row_bytes(int64_t depth) const {
  // Split rows have two halves. An odd number of lines keeps rows in different sets of the cache.
  const int64_t bytes = round_up(depth, step_) * (converts() ? tiles_->weight_element : 4);
  return (ceil_div(bytes, cache_line) | 1) * cache_line;
}

double HeadProduct::row_cost() const {
  if (!packs_) return 0.05 * static_cast<double>(b_.depth * b_.columns);
  return tiles_->step_cost *
         static_cast<double>(ceil_div(b_.depth, step_) * ceil_div(b_.columns, tiles_->lanes));
}

int64_t HeadProduct::packed_width(int64_t column) const {
  return round_up(std::min(b_.columns - column, column_unit()), tiles_->lanes);
}

const std::byte* HeadProduct::pack(const std::byte* b, float* workspace, std::byte* packed) const {
  if (!packs_) return b;
  const int64_t padded = round_up(b_.depth, step_);
  for (int64_t column = 0; column < b_.columns; column += column_unit()) {
    const int64_t width = packed_width(column);
    for (int64_t k = 0; k < padded; k += piece_depth) {
      const int64_t depth = std::min(piece_depth, b_.depth - k);
      std::byte* target =
          packed + column / column_unit() * panel_stride_ + k * width * tiles_->weight_element;
      kernels_->gather(
          {.from = b + (column * b_.column_stride + k * b_.depth_stride) * size_of(b_.type),
           .type = b_.type,
           .column_stride = b_.column_stride,
           .depth_stride = b_.depth_stride,
           .columns = std::min(b_.columns - column, column_unit()),
           .order = {depth},
           .factor = b_.factor,
           .to = converts() ? workspace : reinterpret_cast<float*>(target),
           .width = width});
      if (!converts()) continue;
      const int64_t filled = std::min(piece_depth, padded - k);
      std::fill(workspace + depth * width, workspace + filled * width, 0.0f);
      tiles_->encode(workspace, filled, width, target);
    }
  }
  return packed;
}

void HeadProduct::copy_rows(const std::byte* from, int64_t stride, DataType type, int64_t rows,
                            int64_t depth, Rows to) const {
  const int64_t padded = round_up(depth, step_);
  tiles_->copy_rows({.from = from,
                     .from_stride = stride,
                     .type = type,
                     .to = to.data,
                     .to_stride = to.stride,
                     .low_parts = 2 * padded,
                     .rows = rows,
                     .count = depth,
                     .padded = padded});
}

void HeadProduct::multiply(Rows a, std::span<const int64_t> row_offsets, const std::byte* b,
                           Window depth, Window columns, Rows out, bool adds) const {
  if (!packs_) {
    b += (depth.begin * b_.depth_stride + columns.begin * b_.column_stride) * size_of(b_.type);
    for (const int64_t row : row_offsets) {
      auto* sums = reinterpret_cast<float*>(out.data + row * out.stride);
      if (!adds) std::fill_n(sums, columns.size(), 0.0f);
      kernels_->multiply_row({reinterpret_cast<const float*>(a.data + row * a.stride), b, b_.type,
                              b_.column_stride, b_.depth_stride, columns.size(), depth.size(),
                              b_.factor, sums});
    }
    return;
  }
  const int64_t padded = round_up(depth.size(), step_);
  const Segment segment{0, padded * tiles_->row_element};
  Block block{.a = a.data,
              .row_offsets = row_offsets.data(),
              .row_stride = a.stride,
              .rows = std::ssize(row_offsets),
              .low_parts = 2 * padded,
              .segments = &segment,
              .segment_count = 1,
              .step_bytes = step_ * tiles_->row_element,
              .steps = padded / step_,
              .panel_stride = panel_stride_,
              .residual_stride = out.stride,
              .out_stride = out.stride};
  for (int64_t column = columns.begin; column < columns.end; column += block.columns) {
    // A matrix unit takes all the panels together, if they have one width.
    const int64_t left = columns.end - column;
    block.columns = tiles_->is_matrix_unit() && left > column_unit()
                        ? left / column_unit() * column_unit()
                        : std::min(left, column_unit());
    block.b = b + column / column_unit() * panel_stride_ +
              depth.begin * packed_width(column) * tiles_->weight_element;
    block.out = out.data + 4 * (column - columns.begin);
    block.residual = adds ? block.out : nullptr;
    tiles_->multiply(block);
  }
}

}  // namespace foveal::cpu
