#include "cpu/engines/stored_weights.hpp"

#include "cpu/families.hpp"
#include "ops/block_weights.hpp"

namespace foveal::cpu {

using ops::BlockProduct;

StoredWeights::StoredWeights(Request& request, const ProductForm& form)
    : form_(form),
      panel_kernels_(kernels_for<PanelKernels>(request)),
      block_kernels_(kernels_for<BlockKernels>(request)),
      type_(request.inputs[ops::matmul_input::b].type) {
  const auto* op = request.op.as<BlockProduct>();
  if (op == nullptr) return;
  for (const size_t input : {size_t{ops::matmul_input::b}, size_t{BlockProduct::scales},
                             size_t{BlockProduct::zero_points}}) {
    want_dense(request.inputs[input]);
  }
  blocks_ = {.bits = op->bits,
             .block = op->block,
             .blocks = ceil_div(form.x.channels, op->block),
             .depth = form.x.channels};
  has_zero_points_ = request.has(BlockProduct::zero_points);
}

int64_t StoredWeights::offset_of(int64_t matrix, int64_t group, int64_t column) const {
  const WeightsView& view = form_.weights;
  return view.matrices.offsets(matrix)[1] + group * view.group_stride + column * view.column_stride;
}

void StoredWeights::gather(Gathering& gathering, const std::byte* weights, int64_t offset) const {
  gathering.from = weights + offset * size_of(type_);
  panel_kernels_.gather(gathering);
}

BlockColumns StoredWeights::blocks_at(const RunContext& context, Window columns) const {
  const int64_t first = columns.begin * blocks_.blocks;
  BlockColumns own = blocks_;
  own.values = context.input<uint8_t>(ops::matmul_input::b) + first * own.block * own.bits / 8;
  own.scales = context.input<float>(BlockProduct::scales) + first;
  if (has_zero_points_) own.zero_points = context.input<float>(BlockProduct::zero_points) + first;
  own.columns = columns.size();
  return own;
}

const std::byte* StoredWeights::blocks_from(const RunContext& context, int64_t column) const {
  return has_blocks()
             ? reinterpret_cast<const std::byte*>(blocks_at(context, {column, column}).values)
             : nullptr;
}

void StoredWeights::gather_blocks(const RunContext& context, int64_t column, int64_t first_row,
                                  const Gathering& gathering) const {
  block_kernels_.gather(blocks_at(context, {column, column + gathering.columns}), first_row,
                        first_row + gathering.order.channels, gathering.to, gathering.width);
}

void StoredWeights::multiply_row(const RunContext& context, int64_t matrix, Window columns,
                                 const float* a, float* workspace, float* out) const {
  if (has_blocks()) {
    return block_kernels_.multiply_row(blocks_at(context, columns), a, workspace, out);
  }
  panel_kernels_.multiply_row({.a = a,
                               .b = context.input(ops::matmul_input::b) +
                                    offset_of(matrix, 0, columns.begin) * size_of(type_),
                               .type = type_,
                               .column_stride = form_.weights.column_stride,
                               .depth_stride = form_.weights.channel_stride,
                               .columns = columns.size(),
                               .depth = form_.x.channels,
                               .factor = form_.alpha,
                               .out = out});
}

}  // namespace foveal::cpu
