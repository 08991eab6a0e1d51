#include "ops/wrappers.hpp"

#include "foveal/ops/convolution.hpp"
#include "foveal/ops/matmul.hpp"
#include "ops/block_weights.hpp"
#include "ops/dynamic_quantization.hpp"
#include "ops/quantized.hpp"

namespace foveal::ops {

namespace {

template <class Options, class Member>
Op with_member(const Op& op, Member Options::*member, const Member& value) {
  Options options = *op.as<Options>();
  options.*member = value;
  return options;
}

std::vector<Argument> float_operands(Inputs inputs) {
  const auto as_floats = [](const TensorInfo& info) {
    return TensorInfo(DataType::f32, info.shape).with_strides(info.strides);
  };
  return {as_floats(inputs[0]), as_floats(inputs[1])};
}

}  // namespace

bool is_product(const Op& op) {
  return op.as<Convolution>() != nullptr || op.as<Deconvolution>() != nullptr ||
         op.as<MatMul>() != nullptr;
}

const Activation& activation_of(const Op& product) {
  if (const auto* convolution = product.as<Convolution>()) return convolution->activation;
  if (const auto* matmul = product.as<MatMul>()) return matmul->activation;
  return product.as<Deconvolution>()->activation;
}

Op with_activation(const Op& product, const Activation& activation) {
  if (product.as<Convolution>() != nullptr) {
    return with_member(product, &Convolution::activation, activation);
  }
  if (product.as<MatMul>() != nullptr) return with_member(product, &MatMul::activation, activation);
  return with_member(product, &Deconvolution::activation, activation);
}

const Op& wrapped(const Op& op) {
  if (const auto* quantized = op.as<Quantized>()) return quantized->op;
  if (const auto* residual = op.as<QuantizedResidual>()) return residual->op;
  if (const auto* dynamic = op.as<DynamicProduct>()) return dynamic->op;
  if (const auto* offset = op.as<OffsetProduct>()) return offset->op;
  if (const auto* blocks = op.as<BlockProduct>()) return blocks->op;
  return op;
}

Op rewrapped(const Op& op, const Op& inner) {
  if (op.as<Quantized>() != nullptr) return with_member(op, &Quantized::op, inner);
  if (op.as<QuantizedResidual>() != nullptr) return with_member(op, &QuantizedResidual::op, inner);
  if (op.as<DynamicProduct>() != nullptr) return with_member(op, &DynamicProduct::op, inner);
  if (op.as<OffsetProduct>() != nullptr) return with_member(op, &OffsetProduct::op, inner);
  if (op.as<BlockProduct>() != nullptr) return with_member(op, &BlockProduct::op, inner);
  return inner;
}

int64_t wrapped_flops(const Op& op, Inputs inputs, const Shape& output) {
  const auto flops = definition_of(wrapped(op)).flops;
  return flops != nullptr ? flops(wrapped(op), inputs, output) : 0;
}

SizeOptions wrapped_size_options() {
  return {[](const Op& op) {
            const auto read = definition_of(wrapped(op)).size_options.read;
            return read != nullptr ? read(wrapped(op)) : Sizes();
          },
          [](const Op& op, std::span<const int64_t> sizes) {
            return rewrapped(op, with_sizes(wrapped(op), sizes));
          }};
}

TensorInfo wrapped_result(const Op& op, Inputs inputs) {
  std::vector<Argument> floats = float_operands(inputs);
  return infer(wrapped(op), floats)[0];
}

std::vector<Sizes> wrapped_sizes(const Op& op, const SizedNode& node) {
  std::vector<Argument> floats = float_operands(node.examples);
  const Outputs outputs = infer(wrapped(op), floats);
  std::vector<Sizes> inputs = {node.inputs[0], node.inputs[1]};
  inputs.resize(floats.size());
  return infer_sizes(wrapped(op), {floats, inputs, node.options}, outputs);
}

}  // namespace foveal::ops
