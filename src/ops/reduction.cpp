#include "foveal/ops/reduction.hpp"

#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

Outputs infer_reduce(const Reduce& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect_enum(op.kind, ReduceKind::arg_max, "kind");
  expect(x.type != DataType::keypoint, "x", "numbers", x);
  expect_per_tensor(x, "x");
  if (op.kind < ReduceKind::min) {
    expect_plain_number(x, "x");
    expect(x.type != DataType::boolean, "x", "numbers", x);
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
  return {position ? ordered_like(kept, {DataType::i64, kept.shape}) : resized(kept, kept.shape)};
}

Outputs infer_cumulative_sum(const CumulativeSum& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect_plain_number(x, "x");
  expect(x.type != DataType::boolean, "x", "numbers", x);
  resolve_axis(op.axis, x.rank());
  return {x.dense()};
}

}  // namespace

Definitions reduction_ops() {
  return {{Reduce::name, {"x"}, typed<infer_reduce>},
          {CumulativeSum::name, {"x"}, typed<infer_cumulative_sum>}};
}

}  // namespace foveal::ops
