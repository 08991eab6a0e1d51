#include "ops/dynamic_quantization.hpp"

#include <cmath>

#include "foveal/ops/matmul.hpp"
#include "foveal/ops/movement.hpp"
#include "ops/checks.hpp"
#include "ops/convolution.hpp"
#include "ops/quantized.hpp"

namespace foveal::ops {

namespace {

namespace in = convolution_input;

Terms decompose_quantize(const DynamicQuantize& op, Composer& /*composer*/, const Terms& inputs) {
  const Term x = inputs[0];
  const auto bound = [&](ReduceKind kind) {
    return x.apply(Reduce{kind, op.axes, !op.axes.empty()});
  };
  const Term low = bound(ReduceKind::min).apply(Unary{UnaryKind::clip, -HUGE_VALF, 0});
  const Term range = bound(ReduceKind::max).apply(UnaryKind::relu) - low;
  // A tensor of zeros gets the scale 1, as in ONNX Runtime.
  const Term scale =
      range.apply(BinaryKind::equal, range.like(0)).apply(Select{}, {range.like(1), range / 255});
  const Term zero_point = (low.apply(UnaryKind::negate) / scale).apply(UnaryKind::round);
  return {((x / scale).apply(UnaryKind::round) + zero_point).cast(DataType::u8), scale,
          zero_point.cast(DataType::u8)};
}

Outputs infer_offset_product(const Op& op, Inputs inputs) {
  const TensorInfo result = wrapped_result(op, inputs);
  return {TensorInfo(DataType::i32, result.shape).with_strides(result.strides)};
}

Terms decompose_offset_product(const OffsetProduct& op, Composer& composer, const Terms& inputs) {
  const auto sums = [&](const Term& x) { return integer_sums(op.op, x, inputs[1]); };
  return {sums(inputs[0].apply(Reinterpret{{1, 0}})) -
          inputs[2].cast(DataType::i32) * sums(one_sample_of_ones(composer, op.op, inputs[0]))};
}

Outputs infer_dynamic_product(const DynamicProduct& op, Inputs inputs) {
  expect(suits_dynamic_product(op.op, inputs[in::weights]), "weights",
         "8-bit ones with a scale for all or for each output", inputs[in::weights]);
  expect(inputs[in::x].type == DataType::f32, "x", "f32", inputs[in::x]);
  std::vector<Argument> floats(inputs.begin(), inputs.end());
  floats[in::weights] = TensorInfo(DataType::f32, inputs[in::weights].shape);
  return infer(op.op, floats);
}

Terms decompose_dynamic_product(const DynamicProduct& op, Composer& composer, const Terms& inputs) {
  const Term x = inputs[in::x];
  const auto* convolution = op.op.as<Convolution>();
  const Dims axes = !op.per_sample           ? Dims()
                    : convolution != nullptr ? axis_range(1, x.rank())
                                             : Dims{-1};
  const Terms steps = x.apply_all(DynamicQuantize{axes});

  const Quantization stored = inputs[in::weights].quantization();
  const Quantization whole_numbers =
      stored.is_per_channel()
          ? Quantization::per_channel(stored.axis(), std::vector<float>(stored.scales().size(), 1),
                                      stored.zero_points())
          : Quantization(1, stored.zero_point());
  const Term sums =
      steps[0].apply(OffsetProduct{with_activation(op.op, {})},
                     {inputs[in::weights].apply(Reinterpret{whole_numbers}), steps[2]});

  const bool is_planar = convolution != nullptr && convolution->layout == Layout::nchw;
  Shape per_channel = Shape::filled(is_planar ? x.rank() - 1 : 1, 1);
  per_channel[0] = -1;
  const Term scales{composer, Tensor::from(stored.scales(), {std::ssize(stored.scales())})};
  Term result = sums.cast(DataType::f32) * (steps[1] * scales.reshape(per_channel));
  if (inputs[in::bias].present()) {
    result = result + (is_planar ? inputs[in::bias].reshape(per_channel) : inputs[in::bias]);
  }
  if (inputs[in::residual].present()) result = result + inputs[in::residual];
  const Activation& activation = activation_of(op.op);
  return {activation.kind == UnaryKind::identity ? result : result.apply(activation)};
}

}  // namespace

Term integer_sums(const Op& op, const Term& x, const Term& weights, const Sizes& options) {
  return x.apply(Quantized{op, {}, DataType::i32}, {weights}, options).apply(Reinterpret{});
}

Term byte_ones(Composer& composer, const Sizes& shape) {
  return Term(composer, composer.add(Fill{{}, 1, DataType::i8, {1, 0}}, {}, {})[0])
      .broadcast(shape);
}

Term one_sample_of_ones(Composer& composer, const Op& op, const Term& x) {
  Sizes shape = x.sizes();
  std::fill(shape.begin(), op.as<MatMul>() != nullptr ? shape.end() - 1 : shape.begin() + 1, 1);
  return byte_ones(composer, shape);
}

bool suits_dynamic_product(const Op& op, const TensorInfo& weights) {
  if (!weights.is_quantized() || size_of(weights.type) != 1) return false;
  const auto has_scales_along = [&](int axis) {
    return !weights.quantization.is_per_channel() || weights.quantization.axis() == axis;
  };
  if (op.as<Convolution>() != nullptr) return has_scales_along(0);
  const auto* matmul = op.as<MatMul>();
  return matmul != nullptr && weights.rank() == 2 && !matmul->transpose_a && matmul->alpha == 1 &&
         matmul->beta == 1 && has_scales_along(matmul->transpose_b ? 0 : 1);
}

Definitions dynamic_quantization_ops() {
  return {{.options = internal<DynamicQuantize>,
           .inputs = {"x"},
           .decompose = typed<decompose_quantize>},
          {.options = internal<OffsetProduct>,
           .inputs = {"x", "weights", "zero_point"},
           .infer = infer_offset_product,
           .decompose = typed<decompose_offset_product>,
           .sizes = wrapped_sizes,
           .size_options = wrapped_size_options()},
          {.options = internal<DynamicProduct>,
           .inputs = {"x", "weights", "bias?", "residual?"},
           .infer = typed<infer_dynamic_product>,
           .in_place = {in::residual},
           .flops = wrapped_flops,
           .decompose = typed<decompose_dynamic_product>,
           .sizes = wrapped_sizes,
           .size_options = wrapped_size_options()}};
}

}  // namespace foveal::ops
