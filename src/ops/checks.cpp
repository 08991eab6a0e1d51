#include "ops/checks.hpp"

#include <cmath>

namespace foveal::ops {

namespace {

[[noreturn]] void refuse_type(const TensorInfo& info, std::string_view argument,
                              std::string_view expected) {
  const bool meaningful = is_float(info.type) || info.is_quantized();
  fail(meaningful ? ErrorKind::unsupported : ErrorKind::invalid, "{}: expected {}, got {}",
       argument, expected, info);
}

}  // namespace

bool is_compute_float(DataType type) { return is_float(type) && type != DataType::f64; }

bool is_q8(const TensorInfo& info) {
  return size_of(info.type) == 1 && info.is_quantized() && !info.quantization.is_per_channel();
}

void expect_float(const TensorInfo& info, std::string_view argument) {
  if (!is_compute_float(info.type)) refuse_type(info, argument, "f32, f16 or bf16");
}

void expect_float_or_q8(const TensorInfo& info, std::string_view argument) {
  if (!is_compute_float(info.type) && !is_q8(info)) {
    refuse_type(info, argument, "f32, f16, bf16, or 8 bits quantized per tensor");
  }
}

void expect_real(const TensorInfo& info, std::string_view argument) {
  expect(is_float(info.type) || info.is_quantized(), argument, "floats or quantized values", info);
}

void expect_plain_number(const TensorInfo& info, std::string_view argument) {
  if (info.is_quantized() || info.type == DataType::keypoint) {
    refuse_type(info, argument, "plain numbers");
  }
}

void expect_per_tensor(const TensorInfo& info, std::string_view argument) {
  if (info.quantization.is_per_channel()) refuse_type(info, argument, "at most one scale");
}

void expect_type_of(const TensorInfo& like, const TensorInfo& info, std::string_view argument) {
  if (info.present() && (info.type != like.type || info.quantization != like.quantization)) {
    invalid("{}: expected the same type as {}, got {}", argument, like, info);
  }
}

void expect_weights_for(const TensorInfo& x, const TensorInfo& weights, std::string_view argument) {
  if (x.type != DataType::f32 || !is_compute_float(weights.type)) {
    expect_type_of(x, weights, argument);
  }
}

void expect_shape(const TensorInfo& info, const Shape& shape, std::string_view argument) {
  if (info.present() && info.shape != shape) {
    invalid("{}: expected the shape {}, got {}", argument, shape, info.shape);
  }
}

void expect_rank(const TensorInfo& info, int rank, std::string_view argument) {
  if (info.rank() != rank) invalid("{}: expected {} axes, got {}", argument, rank, info);
}

void expect_activation(const Activation& activation) {
  expect_enum(activation.kind, UnaryKind::log1p, "kind");
  expect(!std::isnan(activation.alpha) && !std::isnan(activation.beta), "alpha and beta", "numbers",
         "NaN");
}

Quantization output_quantization(const TensorInfo& input, const Quantization& requested,
                                 const Quantization& fallback) {
  if (!input.is_quantized()) {
    expect(requested.empty(), "output_quantization", "none for a float input", "one");
    return {};
  }
  expect(!requested.is_per_channel(), "output_quantization", "one scale", "one per channel");
  return requested.empty() ? fallback : requested;
}

TensorInfo ordered_like(const TensorInfo& input, const TensorInfo& output) {
  return packed_in_order(output, memory_order(input));
}

TensorInfo resized(const TensorInfo& input, const Shape& shape) {
  return ordered_like(input, {input.type, shape, input.quantization});
}

TensorInfo ordered_like_largest(Inputs inputs, const TensorInfo& output) {
  const Argument& largest = *std::max_element(
      inputs.begin(), inputs.end(),
      [](const Argument& a, const Argument& b) { return a.elements() < b.elements(); });
  return ordered_like(output.with_strides(broadcast_strides(largest, output.shape)), output);
}

std::array<bool, max_rank> axis_mask(const Dims& axes, int rank) {
  std::array<bool, max_rank> mask{};
  if (axes.empty()) std::fill_n(mask.begin(), rank, true);
  for (const int64_t axis : axes) {
    expect(!std::exchange(mask[resolve_axis(axis, rank, "axes")], true), "axes", "no repeats",
           axes);
  }
  return mask;
}

}  // namespace foveal::ops
