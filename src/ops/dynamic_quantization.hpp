#pragma once

// Floats that are quantized to u8 by their own range, as a model runs.

#include "ops/definition.hpp"

namespace foveal::ops {

// Input: x, in f32. Outputs: plain u8, and their scale and zero point, which is u8 too.
struct DynamicQuantize {
  static constexpr std::string_view name = "dynamic_quantize";
  // Those that share a scale, which keeps them with size 1. If empty, the scale is a scalar.
  Dims axes = {};

  FOVEAL_OPTIONS(axes)
};

// Σ (x − zx)(w − zw) of a convolution or a matmul, in plain i32. Inputs: plain bytes x, weights
// whose scale is 1, and zx, which broadcasts to the result.
struct OffsetProduct {
  static constexpr std::string_view name = "offset_product";
  Op op;

  FOVEAL_OPTIONS(op)
};

// A convolution or a matmul of f32, which it quantizes, with quantized 8-bit weights. Its other
// inputs and its result are f32. A convolution has no scale, and a matmul no transposed a.
struct DynamicProduct {
  static constexpr std::string_view name = "dynamic_product";
  Op op;
  // Whether each image of a convolution, or row of a matmul, has a scale of its own.
  bool per_sample = false;

  FOVEAL_OPTIONS(op, per_sample)
};

// The plain i32 sums of a product of quantized bytes whose scales are 1.
Term integer_sums(const Op& op, const Term& x, const Term& weights, const Sizes& options = {});
// Products with these take off a zero point that is not known beforehand. Every row of a matmul's
// x, and every image, would give the same.
Term byte_ones(Composer& composer, const Sizes& shape);
Term one_sample_of_ones(Composer& composer, const Op& op, const Term& x);

// Whether those weights can be a DynamicProduct's.
bool suits_dynamic_product(const Op& op, const TensorInfo& weights);

}  // namespace foveal::ops
