#pragma once

#include "foveal/operator.hpp"

namespace foveal {

/// A float operator on quantized tensors: the result is that of dequantizing the inputs, applying
/// `op`, and quantizing. docs/quantization.md lists the operators that have integer kernels.
///
/// Inputs: those of `op`. A plain i32 bias is in the unit of the products that it is added to.
struct Quantized {
  static constexpr std::string_view name = "quantized";
  Op op;
  /// Of the result. By default the first input's, or for i32 the scale of the products.
  Quantization quantization = {};
  /// By default the first input's. For a convolution or a matmul, i32 gives the exact sums.
  DataType type = DataType::none;

  FOVEAL_OPTIONS(op, quantization, type)
};

/// As in `quantized({Convolution{}, {0.1f, 128}}, {x, weights, bias})`.
inline Tensor quantized(const Quantized& options, const std::vector<Tensor>& inputs,
                        const Device& device = {}) {
  return compute(options, inputs, device)[0];
}

/// The same integers, standing for other real numbers or for themselves. It is free in a graph.
struct Reinterpret {
  static constexpr std::string_view name = "reinterpret";
  Quantization quantization = {};

  FOVEAL_OPTIONS(quantization)
};

enum class StageKind {
  /// (sum + offset) × multiplier × 2^shift, rounded down.
  integer,
  /// sum × multiplier × 2^(shift − 31), with halves rounded up, plus the offset.
  fixed_point,
  /// The same as gemmlowp rounds it: halves up after the multiply, and away from 0 after the shift.
  fixed_point_twice,
  /// sum × scale in f32, with halves rounded to even, plus the offset.
  real,
};

/// Narrows a matmul's sums. Inputs: i32 sums, and an optional i32 bias along their last axis.
/// The lists have one entry, or one for each index of that axis. The result is plain integers.
struct OutputStage {
  static constexpr std::string_view name = "output_stage";
  StageKind kind = StageKind::fixed_point;
  std::vector<int32_t> multipliers = {};
  /// From −31 to 30.
  std::vector<int32_t> shifts = {0};
  /// For StageKind::real, in place of those two.
  std::vector<float> scales = {};
  int32_t offset = 0;
  /// u8, i8 or i16.
  DataType type = DataType::u8;
  /// The result is held between these, and within its type.
  int32_t low = INT16_MIN;
  int32_t high = INT16_MAX;

  FOVEAL_OPTIONS(kind, multipliers, shifts, scales, offset, type, low, high)
};

inline Tensor output_stage(const Tensor& sums, const Tensor& bias, const OutputStage& options,
                           const Device& device = {}) {
  return compute(options, {sums, bias}, device)[0];
}

}  // namespace foveal
