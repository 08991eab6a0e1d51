#pragma once

#include "foveal/operator.hpp"
#include "foveal/ops/elementwise.hpp"

namespace foveal {

/// activation((x − mean) / √(variance + ε) × scale + bias), with stored statistics.
/// Inputs: x; then scale, bias, mean and variance, each [channels]. f32, f16 or bf16.
struct BatchNorm {
  static constexpr std::string_view name = "batch_norm";
  float epsilon = 1e-5f;
  /// The axis of the channels.
  int axis = 1;
  Activation activation = {};

  FOVEAL_OPTIONS(epsilon, axis, activation)
};

inline Tensor batch_norm(const Tensor& x, const Tensor& scale, const Tensor& bias,
                         const Tensor& mean, const Tensor& variance, const BatchNorm& options = {},
                         const Device& device = {}) {
  return compute(options, {x, scale, bias, mean, variance}, device)[0];
}

/// (x − mean) / √(variance + ε) × scale + bias, with the statistics of the axes from `axis` on.
/// Inputs: x; then, each optional, scale and bias, shaped like those axes. It can run in place.
struct LayerNorm {
  static constexpr std::string_view name = "layer_norm";
  int axis = -1;
  float epsilon = 1e-5f;
  /// Takes the mean to be 0, which is RMS normalisation.
  bool rms = false;

  FOVEAL_OPTIONS(axis, epsilon, rms)
};

/// The same, with the statistics of each group of channels in each image.
/// Inputs: x; then, each optional, scale and bias [channels].
struct GroupNorm {
  static constexpr std::string_view name = "group_norm";
  /// 0 makes each channel a group, which is instance normalisation.
  int64_t groups = 0;
  float epsilon = 1e-5f;
  Layout layout = Layout::nchw;

  FOVEAL_OPTIONS(groups, epsilon, layout)
};

/// x / √max(Σ x², ε) along an axis. Input: x.
struct L2Normalize {
  static constexpr std::string_view name = "l2_normalize";
  int axis = -1;
  float epsilon = 1e-12f;

  FOVEAL_OPTIONS(axis, epsilon)
};

/// x / (bias + α·Σ x²)^β, with the sum over a window around each element. Input: x.
struct LocalResponseNorm {
  static constexpr std::string_view name = "local_response_norm";
  /// The window's side. An even one reaches further forwards than back.
  int64_t size = 5;
  float alpha = 1e-4f;
  float beta = 0.75f;
  float bias = 1;
  /// Up to three: the channels' axis, or one or two of the map's.
  Dims axes = {1};
  /// Whether α is divided by the number of elements in the window.
  bool scaled = true;

  FOVEAL_OPTIONS(size, alpha, beta, bias, axes, scaled)
};

inline Tensor layer_norm(const Tensor& x, const Tensor& scale = {}, const Tensor& bias = {},
                         const LayerNorm& options = {}, const Device& device = {}) {
  return compute(options, {x, scale, bias}, device)[0];
}

inline Tensor group_norm(const Tensor& x, const Tensor& scale = {}, const Tensor& bias = {},
                         const GroupNorm& options = {}, const Device& device = {}) {
  return compute(options, {x, scale, bias}, device)[0];
}

inline Tensor instance_norm(const Tensor& x, const Tensor& scale = {}, const Tensor& bias = {},
                            GroupNorm options = {}, const Device& device = {}) {
  options.groups = 0;
  return group_norm(x, scale, bias, options, device);
}

inline Tensor l2_normalize(const Tensor& x, const L2Normalize& options = {},
                           const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor local_response_norm(const Tensor& x, const LocalResponseNorm& options = {},
                                  const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

}  // namespace foveal
