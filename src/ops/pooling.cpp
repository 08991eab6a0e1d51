#include "ops/pooling.hpp"

#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

Outputs infer_pooling(const Pooling& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect_enum(op.kind, PoolingKind::l2, "kind");
  const bool bytes = x.type == DataType::i8 || x.type == DataType::u8;
  if (!bytes || op.kind != PoolingKind::max) expect_float(x, "x");
  expect_per_tensor(x, "x");
  expect(!op.indices || op.kind == PoolingKind::max, "indices", "max pooling", "another kind");
  const SlidingWindow axes = sliding_window(op, x);
  Outputs outputs = {
      sliding_output(x, op.layout, MapView(x, op.layout).channels, output_size(axes))};
  if (op.indices) outputs.push_back(ordered_like(outputs[0], {DataType::i64, outputs[0].shape}));
  return outputs;
}

}  // namespace

SlidingWindow sliding_window(const Pooling& op, const TensorInfo& x) {
  const Dims window = op.window.empty() ? spatial_shape(x, op.layout) : op.window;
  return sliding_window(x, op.layout, window, op.strides, op.padding, op.dilations, op.ceil_mode);
}

Definitions pooling_ops() { return {{Pooling::name, {"x"}, typed<infer_pooling>}}; }

}  // namespace foveal::ops
