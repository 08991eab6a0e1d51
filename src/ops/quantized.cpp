#include "ops/quantized.hpp"

#include <cfloat>
#include <cmath>
#include <numeric>

#include "foveal/ops/convolution.hpp"
#include "foveal/ops/matmul.hpp"
#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

constexpr size_t bias_input = 2;

bool is_plain_bias(const Op& op, size_t index, const TensorInfo& info) {
  return index == bias_input && is_product(op) && info.type == DataType::i32 &&
         !info.is_quantized();
}

std::vector<Argument> as_floats(const Op& op, Inputs inputs) {
  std::vector<Argument> floats;
  for (const TensorInfo& input : inputs) {
    const bool converts =
        input.is_quantized() || is_float(input.type) || is_plain_bias(op, floats.size(), input);
    floats.emplace_back(
        converts ? TensorInfo(DataType::f32, input.shape).with_strides(input.strides) : input);
  }
  return floats;
}

Outputs infer_quantized(const Quantized& op, Inputs inputs) {
  const auto first = std::find_if(inputs.begin(), inputs.end(),
                                  [](const TensorInfo& input) { return input.is_quantized(); });
  expect(first != inputs.end(), "inputs", "a quantized one", "none");
  std::vector<Argument> floats = as_floats(op.op, inputs);
  Outputs outputs = infer(op.op, floats);
  const DataType type = op.type == DataType::none ? first->type : op.type;
  const std::optional<Product> product = Product::of(op.op, inputs, outputs[0].shape);
  if (inputs.size() > bias_input && is_plain_bias(op.op, bias_input, inputs[bias_input]) &&
      !product) {
    invalid("bias: expected a scale of its own, since these inputs' products have none");
  }
  Quantization quantization = op.quantization;
  if (type == DataType::i32) {
    if (!product || !quantization.empty() || product->activation.kind != UnaryKind::identity) {
      unsupported("type: i32 is for the plain sums of 8-bit products, in their own scale");
    }
    quantization = product->unit(inputs, outputs[0].shape);
  } else if (is_integer(type)) {
    expect(size_of(type) <= 2, "type", "8 or 16 bits, i32 or a float type", type);
    if (quantization.empty()) {
      expect(type == first->type && !is_product(op.op), "quantization", "that of the result",
             "none");
      quantization = first->quantization;
    }
    expect(!quantization.is_per_channel(), "quantization", "one scale", "one per channel");
  } else {
    expect(is_float(type), "type", "an integer or a float type", type);
  }
  for (TensorInfo& output : outputs) {
    if (is_float(output.type)) {
      output = TensorInfo(type, output.shape, quantization).with_strides(output.strides);
    }
  }
  return outputs;
}

Terms decompose_quantized(const Quantized& op, Composer& composer, const Terms& inputs) {
  std::vector<Argument> arguments;
  for (const Term& input : inputs) {
    arguments.push_back(input.present() ? input.example() : Argument());
  }
  const Outputs outputs = infer_quantized(op, arguments);
  const std::optional<Product> product = Product::of(op.op, arguments, outputs[0].shape);
  const bool has_bias = inputs.size() > bias_input && inputs[bias_input].present();
  Terms results;
  if (product && outputs[0].type != DataType::i32 &&
      (!has_bias || is_plain_bias(op.op, bias_input, arguments[bias_input]))) {
    const Term sums{composer, composer.add(Quantized{with_activation(op.op, {}), {}, DataType::i32},
                                           values_of(inputs), {})[0]};
    results = {sums.cast(DataType::f32).apply(product->activation)};
  } else {
    const std::vector<Argument> floats = as_floats(op.op, arguments);
    Terms operands = inputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i].present()) operands[i] = inputs[i].cast(floats[i].type);
    }
    results = terms_of(composer, composer.add(op.op, values_of(operands), {}));
  }
  for (size_t i = 0; i < results.size(); ++i) {
    if (is_float(results[i].type())) {
      results[i] = results[i].apply(Cast{outputs[i].type, outputs[i].quantization});
    }
  }
  return results;
}

Outputs infer_residual(const Op& op, Inputs inputs) {
  const TensorInfo result = wrapped_result(op, inputs);
  return {TensorInfo(inputs.back().type, result.shape, op.as<QuantizedResidual>()->quantization)
              .with_strides(result.strides)};
}

Outputs infer_reinterpret(const Reinterpret& op, Inputs inputs) {
  expect(is_integer(inputs[0].type), "x", "integers", inputs[0]);
  return {ordered_like(inputs[0], {inputs[0].type, inputs[0].shape, op.quantization})};
}

std::optional<View> view_reinterpret(const Reinterpret& /*op*/, const TensorInfo& x,
                                     const Shape& /*output*/) {
  return View{x.strides};
}

Outputs infer_byte_table(const ByteTable& op, Inputs inputs) {
  return {ordered_like(inputs[0],
                       {op.entries.type(), inputs[0].shape, op.entries.info().quantization})};
}

Outputs infer_output_stage(const OutputStage& op, Inputs inputs) {
  const TensorInfo& sums = inputs[0];
  expect(sums.type == DataType::i32 && sums.rank() > 0, "sums", "i32 with at least one axis", sums);
  expect(!inputs[1].present() || inputs[1].type == DataType::i32, "bias", "i32", inputs[1]);
  expect_shape(inputs[1], {sums.shape.back()}, "bias");
  expect_enum(op.kind, StageKind::real, "kind");
  const auto expect_list = [&](size_t size, std::string_view name) {
    expect(size == 1 || static_cast<int64_t>(size) == sums.shape.back(), name,
           "one, or one per column", size);
  };
  if (op.kind == StageKind::real) {
    expect_list(op.scales.size(), "scales");
    for (const float scale : op.scales) {
      expect(std::isfinite(scale), "scales", "finite numbers", scale);
    }
  } else {
    expect_list(op.multipliers.size(), "multipliers");
    expect_list(op.shifts.size(), "shifts");
    for (const int32_t multiplier : op.multipliers) {
      expect(multiplier >= 0, "multipliers", "0 or more", multiplier);
    }
    for (const int32_t shift : op.shifts) {
      expect(shift >= -31 && shift <= 30, "shifts", "-31 to 30", shift);
    }
  }
  expect(op.type == DataType::u8 || op.type == DataType::i8 || op.type == DataType::i16, "type",
         "u8, i8 or i16", op.type);
  expect(op.kind == StageKind::integer || std::in_range<int16_t>(op.offset), "offset",
         "one of 16 bits", op.offset);
  expect(op.low <= op.high, "high", "no less than low", op.high);
  return {{op.type, sums.shape}};
}

std::vector<Sizes> quantized_sizes(const Quantized& op, const SizedNode& node) {
  std::vector<Argument> floats = as_floats(op.op, node.examples);
  const Outputs outputs = infer(op.op, floats);
  std::vector<Sizes> inputs(node.inputs.begin(), node.inputs.end());
  inputs.resize(floats.size());
  return infer_sizes(op.op, {floats, inputs, node.options}, outputs);
}

}  // namespace

float product_unit(const TensorInfo& x, const TensorInfo& weights, int64_t channel) {
  const std::vector<float>& scales = weights.quantization.scales();
  return std::clamp(
      (x.is_quantized() ? x.quantization.scale() : 1) * scales[channel % std::ssize(scales)],
      FLT_MIN, FLT_MAX);
}

std::optional<Product> Product::of(const Op& op, Inputs inputs, const Shape& result) {
  if (!is_product(op) || !is_q8(inputs[0]) || size_of(inputs[1].type) != 1 ||
      !inputs[1].is_quantized()) {
    return std::nullopt;
  }
  const auto channel_axis = [&](Layout layout) {
    return layout == Layout::nchw ? 1 : result.size() - 1;
  };
  Product product{};
  if (const auto* convolution = op.as<Convolution>()) {
    product = {0, channel_axis(convolution->layout), convolution->activation};
  } else if (const auto* deconvolution = op.as<Deconvolution>()) {
    product = {1, channel_axis(deconvolution->layout), deconvolution->activation};
  } else {
    const MatMul& matmul = *op.as<MatMul>();
    if (matmul.alpha != 1 || matmul.beta != 1) return std::nullopt;
    product = {inputs[1].rank() == 1 ? -1 : inputs[1].rank() - (matmul.transpose_b ? 2 : 1),
               result.size() - 1, matmul.activation};
  }
  for (size_t i = bias_input; i < inputs.size(); ++i) {
    if (!inputs[i].present()) continue;
    const bool per_channel =
        product.weights_axis >= 0 && inputs[i].shape == Shape{result[product.result_axis]};
    if (i > bias_input || !per_channel) return std::nullopt;
  }
  const Quantization& weights = inputs[1].quantization;
  return !weights.is_per_channel() || weights.axis() == product.weights_axis
             ? std::optional(product)
             : std::nullopt;
}

Quantization Product::unit(Inputs inputs, const Shape& result) const {
  const auto unit_of = [&](int64_t channel) { return product_unit(inputs[0], inputs[1], channel); };
  if (!inputs[1].quantization.is_per_channel()) return {unit_of(0), 0};
  std::vector<float> scales;
  while (std::ssize(scales) < result[result_axis]) scales.push_back(unit_of(std::ssize(scales)));
  return Quantization::per_channel(result_axis, scales);
}

Tensor all_bytes(const TensorInfo& like) {
  Tensor values({like.type, {256}, like.quantization});
  auto* bits = reinterpret_cast<uint8_t*>(values.raw_data());
  std::iota(bits, bits + 256, 0);
  return values;
}

std::optional<std::pair<float, float>> clamp_of(const Activation& activation) {
  switch (activation.kind) {
    case UnaryKind::identity: return std::pair(-HUGE_VALF, HUGE_VALF);
    case UnaryKind::relu: return std::pair(0.0f, HUGE_VALF);
    case UnaryKind::clip: return std::pair(activation.alpha, activation.beta);
    default: return std::nullopt;
  }
}

Definitions quantized_ops() {
  return {{.options = internal<Quantized>,
           .inputs = {"inputs?*"},
           .infer = typed<infer_quantized>,
           .flops = wrapped_flops,
           .decompose = typed<decompose_quantized>,
           .sizes = typed<quantized_sizes>,
           .size_options = wrapped_size_options()},
          {.options = internal<QuantizedResidual>,
           .inputs = {"x", "weights", "bias?", "residual?"},
           .infer = infer_residual,
           .in_place = {3},
           .flops = wrapped_flops,
           .sizes = wrapped_sizes,
           .size_options = wrapped_size_options()},
          {.options = described<Reinterpret>,
           .inputs = {"x"},
           .infer = typed<infer_reinterpret>,
           .view = typed<view_reinterpret>,
           .sizes = sizes_of_first},
          {.options = internal<ByteTable>,
           .inputs = {"x"},
           .infer = typed<infer_byte_table>,
           .in_place = {0},
           .sizes = sizes_of_first},
          {described<OutputStage>, {"sums", "bias?"}, typed<infer_output_stage>}};
}

}  // namespace foveal::ops
