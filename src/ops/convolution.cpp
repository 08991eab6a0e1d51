#include "ops/convolution.hpp"

#include "core/limits.hpp"
#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

namespace in = convolution_input;

void check_operands(Inputs inputs, Layout layout, const Activation& activation) {
  const TensorInfo& x = inputs[in::x];
  expect_float(x, "x");
  spatial_shape(x, layout);
  expect_weights_for(x, inputs[in::weights], "weights");
  expect_rank(inputs[in::weights], x.rank(), "weights");
  expect_activation(activation);
}

Outputs infer_deconvolution(const Deconvolution& op, Inputs inputs) {
  check_operands(inputs, op.layout, op.activation);
  const TensorInfo& x = inputs[in::x];
  const TensorInfo& weights = inputs[in::weights];
  const int64_t channels = MapView(x, op.layout).channels;
  if (weights.shape[0] != channels) {
    invalid("weights: expected {} input channels for {}, got {}", channels, x, weights);
  }
  if (op.groups < 1 || channels % op.groups != 0) {
    invalid("groups: expected a divisor of {} channels, got {}", channels, op.groups);
  }
  const int64_t filters = checked_multiply(weights.shape[1], op.groups);
  if (inputs[in::bias].present()) expect_float(inputs[in::bias], "bias");
  expect_shape(inputs[in::bias], {filters}, "bias");
  const SlidingWindow axes = sliding_window(op, inputs);
  return {sliding_output(x, op.layout, filters, {axes[0].input, axes[1].input, axes[2].input})};
}

int64_t deconvolution_flops(const Deconvolution& /*op*/, Inputs inputs, const Shape& /*output*/) {
  const Shape& weights = inputs[in::weights].shape;
  return checked_multiply(2 * inputs[in::x].elements(), weights.slice(1, weights.size()).product());
}

Outputs infer_convolution(const Convolution& op, Inputs inputs) {
  check_operands(inputs, op.layout, op.activation);
  const TensorInfo& x = inputs[in::x];
  const TensorInfo& weights = inputs[in::weights];
  expect_enum(op.algorithm, ConvolutionAlgorithm::winograd4, "algorithm");
  const int64_t channels = MapView(x, op.layout).channels;
  const int64_t filters = weights.shape[0];
  if (op.groups < 1 || channels % op.groups != 0 || filters % op.groups != 0) {
    invalid("groups: expected a divisor of {} input and {} output channels, got {}", channels,
            filters, op.groups);
  }
  if (weights.shape[1] != channels / op.groups) {
    invalid("weights: expected {} input channels per group for {}, got {}", channels / op.groups, x,
            weights);
  }
  const TensorInfo output =
      sliding_output(x, op.layout, filters, output_size(sliding_window(op, inputs)));
  for (const auto& [index, name] : {std::pair{in::bias, "bias"}, {in::scale, "scale"}}) {
    if (inputs[index].present()) expect_float(inputs[index], name);
    expect_shape(inputs[index], {filters}, name);
  }
  expect_type_of(x, inputs[in::residual], "residual");
  expect_shape(inputs[in::residual], output.shape, "residual");
  return {output};
}

int64_t convolution_flops(const Convolution& /*op*/, Inputs inputs, const Shape& output) {
  const Shape& weights = inputs[in::weights].shape;
  return checked_multiply(2 * output.product(), weights.slice(1, weights.size()).product());
}

std::vector<Sizes> convolution_sizes(const Convolution& op, const SizedNode& node) {
  const Sizes& weights = node.inputs[in::weights];
  return {
      sliding_sizes(node, op.layout, weights[0], weights.slice(2, weights.rank()),
                    window_options(node.examples[in::x], op.layout, {}, op.strides, op.dilations))};
}

std::vector<Sizes> deconvolution_sizes(const Deconvolution& op, const SizedNode& node) {
  const Sizes& weights = node.inputs[in::weights];
  const SlidingWindow axes =
      window_options(node.examples[in::x], op.layout, {}, op.strides, op.dilations);
  const int count = weights.rank() - 2;
  Sizes sizes = node.inputs[in::x];
  sizes[op.layout == Layout::nchw ? 1 : count + 1] = weights[1] * op.groups;
  for (int i = 0; i < count; ++i) {
    const SlidingAxis& axis = axes[canonical_axis(i, count)];
    const auto [before, after] = padding_at(node.options, i);
    Size& size = sizes[i + (op.layout == Layout::nchw ? 2 : 1)];
    size = (size - 1) * axis.stride + (weights[i + 2] - 1) * axis.dilation + 1 - before - after;
  }
  return {sizes};
}

}  // namespace

SlidingWindow sliding_window(const Convolution& op, Inputs inputs) {
  const Shape& weights = inputs[in::weights].shape;
  return sliding_window(inputs[in::x], op.layout, weights.slice(2, weights.size()), op.strides,
                        op.padding, op.dilations);
}

SlidingWindow sliding_window(const Deconvolution& op, Inputs inputs) {
  const TensorInfo& x = inputs[in::x];
  const Shape& weights = inputs[in::weights].shape;
  const int count = x.rank() - 2;
  SlidingWindow axes =
      window_options(x, op.layout, weights.slice(2, weights.size()), op.strides, op.dilations);
  const Padding cuts = padding_per_axis(op.padding, x);
  for (int i = 0; i < count; ++i) {
    SlidingAxis& axis = axes[canonical_axis(i, count)];
    std::tie(axis.before, axis.after) = cuts[i];
    expect(std::in_range<int32_t>(axis.before) && std::in_range<int32_t>(axis.after), "padding",
           "amounts within 2^31", Dims{axis.before, axis.after});
    axis.output = axis.input;
    axis.input = checked_add(checked_multiply(axis.output - 1, axis.stride),
                             axis.span() - axis.before - axis.after);
    if (axis.output == 0 || axis.input < 0) {
      invalid("x: spatial axis {} of {} leaves no result", i, x);
    }
    expect(axis.input <= max_elements, "result", "at most 2^40 elements", axis.input);
  }
  return bounded(axes, MapView(x, op.layout).channels);
}

Definitions convolution_ops() {
  return {{.options = described<Convolution>,
           .inputs = {"x", "weights", "bias?", "residual?", "scale?"},
           .infer = typed<infer_convolution>,
           .in_place = {in::residual},
           .flops = typed<convolution_flops>,
           .sizes = typed<convolution_sizes>,
           .size_options = size_options<Convolution, &Convolution::padding>(),
           .computes_in_f32 = true},
          {.options = described<Deconvolution>,
           .inputs = {"x", "weights", "bias?"},
           .infer = typed<infer_deconvolution>,
           .flops = typed<deconvolution_flops>,
           .sizes = typed<deconvolution_sizes>,
           .size_options = size_options<Deconvolution, &Deconvolution::padding>(),
           .computes_in_f32 = true}};
}

}  // namespace foveal::ops
