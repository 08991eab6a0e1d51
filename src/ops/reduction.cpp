#include "foveal/ops/reduction.hpp"

#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

// As in NumPy.
DataType total_type(DataType type) {
  using enum DataType;
  return is_float(type)                                            ? type
         : type == u8 || type == u16 || type == u32 || type == u64 ? u64
                                                                   : i64;
}

Outputs infer_reduce(const Reduce& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect_enum(op.kind, ReduceKind::arg_max, "kind");
  expect(x.type != DataType::keypoint, "x", "numbers", x);
  expect_per_tensor(x, "x");
  if (op.kind < ReduceKind::min) {
    expect_plain_number(x, "x");
    expect(x.type != DataType::boolean || op.kind != ReduceKind::mean, "x", "numbers", x);
  }
  const bool position = op.kind >= ReduceKind::arg_min;
  const auto reduced = axis_mask(op.axes, x.rank());
  TensorInfo kept = x;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (!reduced[axis]) continue;
    expect(!position || x.shape[axis] > 0, "x", "at least one element to choose from", x);
    kept.shape[axis] = 1;
    if (!op.keep_dims) {
      kept.shape.erase(axis);
      kept.strides.erase(axis);
    }
  }
  if (op.kind == ReduceKind::mean || op.kind == ReduceKind::min || op.kind == ReduceKind::max) {
    return {resized(kept, kept.shape)};
  }
  return {ordered_like(kept, {position ? DataType::i64 : total_type(x.type), kept.shape})};
}

Outputs infer_cumulative_sum(const CumulativeSum& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect_plain_number(x, "x");
  resolve_axis(op.axis, x.rank());
  return {{total_type(x.type), x.shape}};
}

std::vector<Sizes> reduce_sizes(const Reduce& op, const SizedNode& node) {
  const Sizes& x = node.inputs[0];
  const auto reduced = axis_mask(op.axes, x.rank());
  Sizes sizes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!reduced[axis] || op.keep_dims) sizes.push_back(reduced[axis] ? 1 : x[axis]);
  }
  return {sizes};
}

}  // namespace

Definitions reduction_ops() {
  return {{.options = described<Reduce>,
           .inputs = {"x"},
           .infer = typed<infer_reduce>,
           .sizes = typed<reduce_sizes>,
           .computes_in_f32 = true},
          {.options = described<CumulativeSum>,
           .inputs = {"x"},
           .infer = typed<infer_cumulative_sum>,
           .sizes = sizes_of_first}};
}

}  // namespace foveal::ops
