// A matmul whose weights are dequantized block by block becomes a BlockProduct, so that they stay
// narrow. Its kernels want unsigned integers in rows along the depth.

#include "core/arithmetic.hpp"
#include "foveal/ops/movement.hpp"
#include "graph/folding.hpp"
#include "graph/passes/editor.hpp"
#include "graph/passes/passes.hpp"
#include "ops/block_weights.hpp"
#include "ops/checks.hpp"
#include "ops/matmul.hpp"

namespace foveal::graph {

namespace {

using ops::DequantizeBlocks;

// `shape` is [N, K] if the depth is its axis 1, and otherwise [K, N].
Tensor in_rows(const Tensor& stored, const DequantizeBlocks& op, const Shape& shape, int depth_axis,
               bool is_signed) {
  const Tensor dense = stored.contiguous();
  const auto* from = reinterpret_cast<const uint8_t*>(dense.raw_data());
  const int bits = op.nibbles.shape.empty() ? 8 : 4;
  const int64_t row_bytes = round_up(shape[depth_axis], op.block) * bits / 8;
  Tensor rows = Tensor::zeros({DataType::u8, {shape[1 - depth_axis], row_bytes}});
  auto* to = rows.data<uint8_t>();
  const unsigned flip = is_signed ? 1U << (bits - 1) : 0;
  for (int64_t i = 0; i < shape[0]; ++i) {
    for (int64_t j = 0; j < shape[1]; ++j) {
      const int64_t source = (i * shape[1] + j) * bits;
      const int64_t place =
          8 * row_bytes * (depth_axis == 1 ? i : j) + bits * (depth_axis == 1 ? j : i);
      const unsigned value = ((from[source / 8] >> source % 8) ^ flip) & ((1U << bits) - 1);
      to[place / 8] |= value << place % 8;
    }
  }
  return rows;
}

void fuse(Editor& editor, Node& node, WeightCache& weights) {
  MatMul op = *node.op.as<MatMul>();
  const Node* source = editor.producer<DequantizeBlocks>(node.inputs[ops::matmul_input::b]);
  if (source == nullptr || op.alpha != 1 || op.transpose_a) return;
  const DequantizeBlocks& blocks = *source->op.as<DequantizeBlocks>();
  const Shape shape = editor.example(source->outputs[0]).shape;
  const Tensor stored = editor.constant(source->inputs[0]);
  const Tensor scales = editor.constant(source->inputs[1]);
  Tensor zero_points = editor.constant(source->inputs[2]);
  const int depth_axis = op.transpose_b ? 1 : 0;
  if (!stored.present() || !scales.present() ||
      zero_points.present() != (source->inputs[2] != no_value) || size_of(stored.type()) != 1 ||
      shape.size() != 2 || resolve_axis(blocks.axis, 2) != depth_axis ||
      !ops::is_product_block(blocks.block) || blocks.block > 2 * shape[depth_axis]) {
    return;
  }

  const int bits = blocks.nibbles.shape.empty() ? 8 : 4;
  const bool is_signed = bits == 4 ? blocks.nibbles.is_signed : stored.type() == DataType::i8;
  // Traces then share the rows.
  const Tensor rows = weights.get(
      stored, fmt::format("rows of {} {} {} {}", shape, depth_axis, blocks.block, is_signed),
      [&] { return in_rows(stored, blocks, shape, depth_axis, is_signed); });
  if (is_signed && zero_points.present()) {
    zero_points = evaluate(Unary{UnaryKind::linear, 1, static_cast<float>(1 << (bits - 1))},
                           {zero_points})[0];
  } else if (!is_signed && !zero_points.present()) {
    zero_points = Tensor::zeros(scales.info().dense());
  }
  const auto by_column = [&](const Tensor& list) {
    return !list.present()
               ? no_value
               : editor.add_constant(list.permuted({1 - depth_axis, depth_axis}).contiguous());
  };
  op.transpose_b = true;
  node.op = ops::BlockProduct{op, bits, blocks.block};
  node.inputs[ops::matmul_input::b] = editor.add_constant(rows);
  node.inputs.insert(node.inputs.end(), {by_column(scales), by_column(zero_points)});
}

}  // namespace

void fuse_block_weights(Ir& ir, WeightCache& weights) {
  Editor editor(ir);
  for (Node& node : ir.nodes) {
    if (node.op.as<MatMul>() != nullptr) fuse(editor, node, weights);
  }
}

}  // namespace foveal::graph
