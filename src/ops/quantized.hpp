#pragma once

#include <optional>

#include "foveal/ops/elementwise.hpp"
#include "foveal/ops/quantized.hpp"
#include "ops/wrappers.hpp"

namespace foveal::ops {

// Any function of 8-bit elements. Input: x, in u8 or i8.
struct ByteTable {
  static constexpr std::string_view name = "table";
  // 256 results, by the input's bits.
  Tensor entries;

  FOVEAL_OPTIONS(entries)
};

// An 8-bit convolution or matmul, and then the sum of that and a residual, with the same bits as
// the two operators. Inputs: x, weights, a bias and the residual. The residual and both results
// have one type.
struct QuantizedResidual {
  static constexpr std::string_view name = "quantized_residual";
  Op op;
  // What the product is rounded to.
  Quantization steps;
  Binary sum;
  Quantization quantization;

  FOVEAL_OPTIONS(op, steps, sum, quantization)
};

// What one step of a channel's sums is worth. An x of floats has the scale 1.
float product_unit(const TensorInfo& x, const TensorInfo& weights, int64_t channel);

// What convolution, deconvolution and matmul have in common. Their first inputs are x, the weights
// and the bias.
struct Product {
  // The axes that count the result's channels.
  int weights_axis;
  int result_axis;
  Activation activation;

  // None for another operator, or for inputs that do not allow exact 8-bit products.
  static std::optional<Product> of(const Op& op, Inputs inputs, const Shape& result);
  // What one step of the sums is worth.
  Quantization unit(Inputs inputs, const Shape& result) const;
};

// Every 8-bit value of a type, in the order of its bits.
Tensor all_bytes(const TensorInfo& like);

// The bounds of an activation that only clamps.
std::optional<std::pair<float, float>> clamp_of(const Activation& activation);

}  // namespace foveal::ops
