#include "ops/block_weights.hpp"

#include <bit>

#include "core/arithmetic.hpp"
#include "foveal/ops/movement.hpp"
#include "ops/checks.hpp"
#include "ops/matmul.hpp"
#include "ops/wrappers.hpp"

namespace foveal::ops {

namespace {

constexpr int64_t min_product_block = 16;

void expect_lists(const TensorInfo& scales, const TensorInfo& zero_points, const Shape& shape) {
  for (const auto& [list, name] : {std::pair{&scales, "scales"}, {&zero_points, "zero points"}}) {
    expect(!list->present() || list->type == DataType::f32, name, "f32", *list);
    expect_shape(*list, shape, name);
  }
}

Outputs infer_dequantize(const DequantizeBlocks& op, Inputs inputs) {
  const bool is_packed = !op.nibbles.shape.empty();
  const Shape& shape = is_packed ? op.nibbles.shape : inputs[0].shape;
  expect(is_integer(inputs[0].type), "x", "integers", inputs[0]);
  expect(op.block > 0, "block", "1 or more", op.block);
  if (is_packed) expect_shape(inputs[0], {ceil_div(shape.product(), 2)}, "x");
  Shape blocks = shape;
  int64_t& along = blocks[resolve_axis(op.axis, shape.size())];
  along = along == 0 ? 0 : (along - 1) / op.block + 1;
  expect_lists(inputs[1], inputs[2], blocks);
  return {{DataType::f32, shape}};
}

std::vector<Sizes> dequantized_sizes(const DequantizeBlocks& op, const SizedNode& node) {
  return {op.nibbles.shape.empty() ? node.inputs[0] : Sizes(op.nibbles.shape)};
}

Terms decompose_dequantize(const DequantizeBlocks& op, Composer& composer, const Terms& inputs) {
  const Term values = op.nibbles.shape.empty() ? inputs[0] : unpack_nibbles(inputs[0], op.nibbles);
  return {dequantize_blocks(composer, values, inputs[1], inputs[2], op.axis, op.block)};
}

Outputs infer_block_product(const BlockProduct& op, Inputs inputs) {
  const TensorInfo& a = inputs[matmul_input::a];
  const TensorInfo& b = inputs[matmul_input::b];
  expect(op.bits == 4 || op.bits == 8, "bits", "4 or 8", op.bits);
  expect(is_product_block(op.block), "block", "a power of two from 16 on", op.block);
  expect(a.type == DataType::f32 && a.rank() > 0, "a", "a vector or matrices of f32", a);
  expect(b.type == DataType::u8 && b.rank() == 2, "b", "a matrix of u8", b);
  const int64_t blocks = ceil_div(a.shape.back(), op.block);
  expect_shape(b, {b.shape[0], blocks * op.block * op.bits / 8}, "b");
  expect_lists(inputs[BlockProduct::scales], inputs[BlockProduct::zero_points],
               {b.shape[0], blocks});
  std::vector<Argument> floats = {a, TensorInfo(DataType::f32, {b.shape[0], a.shape.back()}),
                                  inputs[matmul_input::bias], inputs[matmul_input::residual]};
  return infer(op.op, floats);
}

std::vector<Sizes> block_product_sizes(const BlockProduct& /*op*/, const SizedNode& node) {
  Sizes sizes = node.inputs[matmul_input::a];
  sizes[sizes.rank() - 1] = node.inputs[matmul_input::b][0];
  return {sizes};
}

Terms decompose_block_product(const BlockProduct& op, Composer& composer, const Terms& inputs) {
  const Term scales = inputs[BlockProduct::scales];
  const Term given = inputs[BlockProduct::zero_points];
  const Term whole =
      op.bits == 4 ? unpack_nibbles(inputs[matmul_input::b], false) : inputs[matmul_input::b];
  const Term b = dequantize_blocks(
      composer, whole.slice(1, 0, inputs[matmul_input::a].pinned_size(-1)), scales,
      given.present() ? given : scales.like(1 << (op.bits - 1)), 1, op.block);
  return {inputs[matmul_input::a].apply(
      op.op, {b, inputs[matmul_input::bias], inputs[matmul_input::residual]})};
}

}  // namespace

bool is_product_block(int64_t block) {
  return block >= min_product_block && block <= INT32_MAX &&
         std::has_single_bit(static_cast<uint64_t>(block));
}

Term unpack_nibbles(const Term& bytes, bool is_signed) {
  const Term low = bytes.apply(BinaryKind::bitwise_and, bytes.like(15));
  const Term high = bytes.apply(BinaryKind::shift_right, bytes.like(4));
  Sizes shape = bytes.sizes();
  shape[shape.rank() - 1] = shape[shape.rank() - 1] * 2;
  const Term all = join_along(-1, {low.unsqueeze(-1), high.unsqueeze(-1)}).reshape(shape);
  if (!is_signed) return all;
  const Term raised = all.apply(BinaryKind::bitwise_xor, all.like(8)).cast(DataType::i8);
  return raised - raised.like(8);
}

Term unpack_nibbles(const Term& bytes, const Nibbles& nibbles) {
  return unpack_nibbles(bytes, nibbles.is_signed)
      .slice(0, 0, nibbles.shape.product())
      .reshape(nibbles.shape);
}

Term dequantize_blocks(Composer& composer, const Term& values, const Term& scales,
                       const Term& zero_points, int axis, int64_t block) {
  const Term places = positions(composer, values.size(axis)) / static_cast<double>(block);
  const auto spread = [&](const Term& list) {
    return list.rank() == 0 ? list : list.apply(Gather{axis}, {places});
  };
  const Term stored = values.cast(DataType::f32);
  return (zero_points.present() ? stored - spread(zero_points) : stored) * spread(scales);
}

Definitions block_weights_ops() {
  return {{.options = internal<DequantizeBlocks>,
           .inputs = {"x", "scales", "zero_points?"},
           .infer = typed<infer_dequantize>,
           .decompose = typed<decompose_dequantize>,
           .sizes = typed<dequantized_sizes>},
          {.options = internal<BlockProduct>,
           .inputs = {"a", "b", "bias?", "residual?", "scales?", "zero_points?"},
           .infer = typed<infer_block_product>,
           .in_place = {matmul_input::residual},
           .flops = wrapped_flops,
           .decompose = typed<decompose_block_product>,
           .sizes = typed<block_product_sizes>}};
}

}  // namespace foveal::ops
