#include "foveal/ops/normalization.hpp"

#include "foveal/ops/pooling.hpp"
#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

Outputs infer_batch_norm(const BatchNorm& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect_float(x, "x");
  expect_activation(op.activation);
  expect(op.epsilon >= 0, "epsilon", "0 or more", op.epsilon);
  const int64_t channels = x.shape[resolve_axis(op.axis, x.rank())];
  size_t index = 1;
  for (const char* name : {"scale", "bias", "mean", "variance"}) {
    expect_float(inputs[index], name);
    expect_shape(inputs[index++], {channels}, name);
  }
  return {resized(x, x.shape)};
}

void check_affine(const TensorInfo& x, const TensorInfo& scale, const TensorInfo& bias,
                  const Shape& shape, float epsilon) {
  expect_float(x, "x");
  expect(epsilon >= 0, "epsilon", "0 or more", epsilon);
  for (const auto& [input, name] : {std::pair{&scale, "scale"}, {&bias, "bias"}}) {
    if (input->present()) expect_float(*input, name);
    expect_shape(*input, shape, name);
  }
}

Outputs infer_layer_norm(const LayerNorm& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  check_affine(x, inputs[1], inputs[2], x.shape.slice(resolve_axis(op.axis, x.rank()), x.rank()),
               op.epsilon);
  return {x.dense()};
}

Terms decompose_group_norm(const GroupNorm& op, Composer& /*composer*/, const Terms& inputs) {
  const TensorInfo given = inputs[0].example();
  expect(given.rank() >= 2, "x", "a batch and channels", given);
  const bool last = op.layout == Layout::nhwc;
  const int64_t channels = inputs[0].pinned_size(last ? -1 : 1);
  const auto info_of = [&](int i) {
    return inputs[i].present() ? inputs[i].pinned_info() : TensorInfo();
  };
  check_affine(given, info_of(1), info_of(2), {channels}, op.epsilon);
  const int64_t groups = op.groups == 0 ? channels : op.groups;
  if (inputs[0].elements() == 0) return {inputs[0]};
  if (groups < 0 || channels % groups != 0) {
    invalid("groups: expected a divisor of {} channels, got {}", channels, groups);
  }

  const int64_t members = channels / groups;
  const Size pixels = inputs[0].elements() / inputs[0].size(0) / channels;
  const Term x =
      inputs[0]
          .cast(DataType::f32)
          .reshape(last ? Sizes{-1, pixels, groups, members} : Sizes{-1, groups, members, pixels});
  // Pixels first and then channels: either step runs along memory, in both layouts.
  const auto group_mean = [&](const Term& values, ReduceKind kind) {
    return values.reduce(kind, {last ? 1 : 3}).reduce(ReduceKind::mean, {last ? 3 : 2}) /
           x.like(pixels);
  };
  const auto per_channel = [&](int i) {
    return inputs[i]
        .cast(DataType::f32)
        .reshape(last ? Shape{groups, members} : Shape{groups, members, 1});
  };
  const Term centred = x - group_mean(x, ReduceKind::sum);
  // What rounding left of the mean. On a flat map, the division would magnify it 300 times.
  const Term rest = group_mean(centred, ReduceKind::sum);
  const Term variance =
      (group_mean(centred, ReduceKind::sum_of_squares) - rest * rest).apply(UnaryKind::relu);
  const Term inverse = (variance + op.epsilon).apply(UnaryKind::rsqrt);
  const Term factor = inputs[1].present() ? inverse * per_channel(1) : inverse;
  const Term shift = (inputs[2].present() ? per_channel(2) : x.like(0)) - rest * factor;
  return {(centred * factor + shift).reshape(inputs[0].sizes()).cast(given.type)};
}

Terms decompose_l2_normalize(const L2Normalize& op, Composer& /*composer*/, const Terms& inputs) {
  expect_float(inputs[0].example(), "x");
  expect(op.epsilon >= 0, "epsilon", "0 or more", op.epsilon);
  const Term x = inputs[0].cast(DataType::f32);
  const Term squares = x.reduce(ReduceKind::sum_of_squares, {op.axis})
                           .apply(BinaryKind::maximum, x.like(op.epsilon));
  return {(x * squares.apply(UnaryKind::rsqrt)).cast(inputs[0].type())};
}

Terms decompose_local_response_norm(const LocalResponseNorm& op, Composer& /*composer*/,
                                    const Terms& inputs) {
  expect_float(inputs[0].example(), "x");
  expect(op.size > 0, "size", "a number above 0", op.size);
  expect(!op.axes.empty() && op.axes.size() <= 3, "axes", "one to three", op.axes);
  const Term x = inputs[0].cast(DataType::f32);
  const auto windowed = axis_mask(op.axes, x.rank());
  if (x.elements() == 0) return {inputs[0]};

  // The window is a pooling over those axes, with all the others as its channels.
  Dims order = identity_order(x.rank());
  std::stable_partition(order.begin(), order.end(), [&](int64_t axis) { return windowed[axis]; });
  Dims inverse = order;
  for (int i = 0; i < order.size(); ++i) inverse[order[i]] = i;
  const Term squares = x.apply(UnaryKind::square).transpose(order);
  Sizes map = squares.sizes().slice(0, op.axes.size()).with(0, 1);
  map.emplace_back(-1);
  const Pooling average{.kind = PoolingKind::average,
                        .window = Dims::filled(op.axes.size(), op.size),
                        .padding = Padding(op.axes.size(), {(op.size - 1) / 2, op.size / 2}),
                        .count_padding = true,
                        .layout = Layout::nhwc};
  const Term mean = squares.reshape(map).apply(average).reshape(squares.sizes()).transpose(inverse);
  const float alpha = op.alpha * static_cast<float>(op.scaled ? 1 : average.window.product());
  const Term logarithm = mean.apply(Unary{UnaryKind::linear, alpha, op.bias}).apply(UnaryKind::log);
  return {(x * (logarithm * -op.beta).apply(UnaryKind::exp)).cast(inputs[0].type())};
}

}  // namespace

Definitions normalization_ops() {
  return {
      {.options = described<BatchNorm>,
       .inputs = {"x", "scale", "bias", "mean", "variance"},
       .infer = typed<infer_batch_norm>,
       .in_place = {0},
       .sizes = sizes_of_first,
       .computes_in_f32 = true},
      {.options = described<LayerNorm>,
       .inputs = {"x", "scale?", "bias?"},
       .infer = typed<infer_layer_norm>,
       .in_place = {0},
       .sizes = sizes_of_first,
       .computes_in_f32 = true},
      composite<GroupNorm, decompose_group_norm>({"x", "scale?", "bias?"}),
      composite<L2Normalize, decompose_l2_normalize>({"x"}),
      composite<LocalResponseNorm, decompose_local_response_norm>({"x"}),
  };
}

}  // namespace foveal::ops
