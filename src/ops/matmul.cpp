#include "ops/matmul.hpp"

#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

TensorInfo with_unit_axis(TensorInfo info, int axis) {
  info.shape.insert(axis, 1);
  info.strides.insert(axis, 0);
  return info;
}

TensorInfo without_last_axes(TensorInfo info, int count) {
  info.shape = info.shape.slice(0, info.rank() - count);
  info.strides = info.strides.slice(0, info.rank());
  return info;
}

TensorInfo as_matrix(TensorInfo info, bool transpose, int vector_axis) {
  if (info.rank() == 1) return with_unit_axis(info, vector_axis);
  if (transpose) {
    std::swap(info.shape.end()[-1], info.shape.end()[-2]);
    std::swap(info.strides.end()[-1], info.strides.end()[-2]);
  }
  return info;
}

Outputs infer_matmul(const MatMul& op, Inputs inputs) {
  expect_float(inputs[matmul_input::a], "a");
  expect_weights_for(inputs[matmul_input::a], inputs[matmul_input::b], "b");
  expect(inputs[matmul_input::a].rank() > 0, "a", "a vector or matrices", inputs[matmul_input::a]);
  expect(inputs[matmul_input::b].rank() > 0, "b", "a vector or matrices", inputs[matmul_input::b]);
  expect_activation(op.activation);
  const Shape a = left_matrix(op, inputs[matmul_input::a]).shape;
  const Shape b = right_matrix(op, inputs[matmul_input::b]).shape;
  if (a.back() != b.end()[-2]) {
    invalid("b: expected {} rows to multiply {}, got {}", a.back(), a, b);
  }
  Shape shape = broadcast_shapes(a.slice(0, a.size() - 2), b.slice(0, b.size() - 2));
  if (inputs[matmul_input::a].rank() > 1) shape.push_back(a.end()[-2]);
  if (inputs[matmul_input::b].rank() > 1) shape.push_back(b.back());
  for (const auto& [index, name] :
       {std::pair{matmul_input::bias, "bias"}, {matmul_input::residual, "residual"}}) {
    expect_type_of(inputs[matmul_input::a], inputs[index], name);
    if (!broadcasts_to(inputs[index].shape, shape)) {
      invalid("{}: expected a shape that broadcasts to {}, got {}", name, shape,
              inputs[index].shape);
    }
  }
  return {{inputs[matmul_input::a].type, shape}};
}

int64_t matmul_flops(const MatMul& op, Inputs inputs, const Shape& output) {
  return checked_multiply(2 * output.product(),
                          left_matrix(op, inputs[matmul_input::a]).shape.back());
}

std::vector<Sizes> matmul_sizes(const MatMul& op, const SizedNode& node) {
  const auto as_matrices = [](Sizes sizes, bool transpose, int vector_axis) {
    if (sizes.rank() == 1) return sizes.with(vector_axis, 1);
    if (transpose) std::swap(sizes.end()[-1], sizes.end()[-2]);
    return sizes;
  };
  const Sizes a = as_matrices(node.inputs[matmul_input::a], op.transpose_a, 0);
  const Sizes b = as_matrices(node.inputs[matmul_input::b], op.transpose_b, 1);
  expect(a.back() == b.end()[-2], "b", "a row for each column of a", b);
  Sizes sizes = broadcast_sizes(a.slice(0, a.rank() - 2), b.slice(0, b.rank() - 2));
  if (node.inputs[matmul_input::a].rank() > 1) sizes.push_back(a.end()[-2]);
  if (node.inputs[matmul_input::b].rank() > 1) sizes.push_back(b.back());
  return {sizes};
}

}  // namespace

TensorInfo left_matrix(const MatMul& op, const TensorInfo& a) {
  return as_matrix(a, op.transpose_a, 0);
}
TensorInfo right_matrix(const MatMul& op, const TensorInfo& b) {
  return as_matrix(b, op.transpose_b, 1);
}

TensorInfo result_matrix(const TensorInfo& info, const Shape& result, const TensorInfo& a,
                         const TensorInfo& b) {
  TensorInfo matrix = TensorInfo(info.type, result).with_strides(broadcast_strides(info, result));
  if (b.rank() == 1) matrix = with_unit_axis(matrix, matrix.rank());
  if (a.rank() == 1) matrix = with_unit_axis(matrix, matrix.rank() - 1);
  return matrix;
}

MatMulLines::MatMulLines(const TensorInfo& a, const TensorInfo& b, const TensorInfo& out,
                         const TensorInfo& bias_matrix, const TensorInfo& residual_matrix) {
  const Shape lines = out.shape.slice(0, out.rank() - 1);
  const auto over_lines = [&](const TensorInfo& info) {
    return broadcast_strides(without_last_axes(info, 1), lines);
  };
  Shape numbered = b.shape;
  numbered.end()[-2] = numbered.end()[-1] = 1;
  batch = Nest(lines, {over_lines(out), over_lines(a), over_lines({DataType::f32, numbered}),
                       over_lines(bias_matrix), over_lines(residual_matrix)});
  if (batch.depth() > 0 && batch[batch.depth() - 1].strides[matrix] == 0) {
    rows = batch.take_innermost();
  }
  const TensorInfo leading = without_last_axes(b, 2);
  matrices =
      Nest(leading.shape, {TensorInfo(DataType::f32, leading.shape).strides, leading.strides});
}

Definitions matmul_ops() {
  return {{.options = described<MatMul>,
           .inputs = {"a", "b", "bias?", "residual?"},
           .infer = typed<infer_matmul>,
           .flops = typed<matmul_flops>,
           .sizes = typed<matmul_sizes>,
           .computes_in_f32 = true}};
}

}  // namespace foveal::ops
