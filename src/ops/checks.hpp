#pragma once

// Checks and output rules that several families share.

#include "core/arithmetic.hpp"
#include "core/strides.hpp"
#include "foveal/ops/elementwise.hpp"
#include "ops/definition.hpp"

namespace foveal::ops {

// f32, f16 or bf16: the types that are computed in f32.
bool is_compute_float(DataType type);
// 8 bits with one scale and zero point.
bool is_q8(const TensorInfo& info);

// f64 and quantized types are refused as unsupported, and others as invalid.
void expect_float(const TensorInfo& info, std::string_view argument);
void expect_float_or_q8(const TensorInfo& info, std::string_view argument);
// Any float or quantized type.
void expect_real(const TensorInfo& info, std::string_view argument);
// A float or integer type or bool, and not quantized.
void expect_plain_number(const TensorInfo& info, std::string_view argument);
void expect_per_tensor(const TensorInfo& info, std::string_view argument);
// The same type and quantization, if `info` is present.
void expect_type_of(const TensorInfo& like, const TensorInfo& info, std::string_view argument);
// The same for a product's weights, which beside f32 may also be f16 or bf16.
void expect_weights_for(const TensorInfo& x, const TensorInfo& weights, std::string_view argument);
// If `info` is present.
void expect_shape(const TensorInfo& info, const Shape& shape, std::string_view argument);
void expect_rank(const TensorInfo& info, int rank, std::string_view argument);
void expect_activation(const Activation& activation);

template <class Enum>
void expect_enum(Enum value, Enum last, std::string_view argument) {
  expect(value >= Enum{} && value <= last, argument, "one of its named values",
         static_cast<int>(value));
}

// `requested` if it is given, or else `fallback`, for an operator that takes floats and q8.
Quantization output_quantization(const TensorInfo& input, const Quantization& requested,
                                 const Quantization& fallback);

// `output` without gaps, with its axes in the memory order of `input`, which has the same rank.
TensorInfo ordered_like(const TensorInfo& input, const TensorInfo& output);
// The same, with the input's type and quantization.
TensorInfo resized(const TensorInfo& input, const Shape& shape);
// The same, after the input that has the most elements, among several that broadcast.
TensorInfo ordered_like_largest(Inputs inputs, const TensorInfo& output);

// Flags the listed axes, and refuses repeats. None listed flags all.
std::array<bool, max_rank> axis_mask(const Dims& axes, int rank);

}  // namespace foveal::ops
