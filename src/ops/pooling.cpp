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

std::vector<Sizes> pooling_sizes(const Pooling& op, const SizedNode& node) {
  const Sizes& x = node.inputs[0];
  const bool is_nchw = op.layout == Layout::nchw;
  Sizes window = is_nchw ? x.slice(2, x.rank()) : x.slice(1, x.rank() - 1);
  for (int i = 0; i < window.rank() && !op.window.empty(); ++i) {
    window[i] = op.window[i % op.window.size()];
  }
  const SlidingWindow axes =
      window_options(node.examples[0], op.layout, {}, op.strides, op.dilations);
  return {sliding_sizes(node, op.layout, is_nchw ? x[1] : x.back(), window, axes, op.ceil_mode)};
}

}  // namespace

SlidingWindow sliding_window(const Pooling& op, const TensorInfo& x) {
  const Dims window = op.window.empty() ? spatial_shape(x, op.layout) : op.window;
  return sliding_window(x, op.layout, window, op.strides, op.padding, op.dilations, op.ceil_mode);
}

Definitions pooling_ops() {
  return {{.options = described<Pooling>,
           .inputs = {"x"},
           .infer = typed<infer_pooling>,
           .sizes = typed<pooling_sizes>,
           .size_options = size_options<Pooling, &Pooling::padding>(),
           .computes_in_f32 = true}};
}

}  // namespace foveal::ops
