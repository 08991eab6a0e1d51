#pragma once

#include "foveal/operator.hpp"
#include "foveal/ops/elementwise.hpp"

namespace foveal {

/// For the CPU. OpenCL always multiplies directly.
enum class ConvolutionAlgorithm {
  automatic,  ///< The fastest, by a cost model.
  direct,     ///< Never Winograd.
  winograd2,  ///< F(2×2, 3×3) where it applies: 2-D, 3×3, one group, no stride or dilation.
  winograd4,  ///< F(4×4, 3×3), likewise.
};

/// activation(scale × (x ∗ weights) + bias + residual), over 1, 2 or 3 spatial axes.
///
/// Inputs: x; weights [outputs, inputs / groups, kernel...] in either layout; then, each optional,
/// bias [outputs], a residual shaped like the result, and scale [outputs]. f32, f16 or bf16.
/// Beside f32, the weights may have 16 bits.
struct Convolution {
  static constexpr std::string_view name = "convolution";
  /// Per spatial axis, or one for all. Empty means 1.
  Dims strides = {};
  /// Per spatial axis, or one for all. Empty means 0.
  Padding padding = {};
  /// Per spatial axis, or one for all. Empty means 1.
  Dims dilations = {};
  int64_t groups = 1;
  Activation activation = {};
  Layout layout = Layout::nchw;
  ConvolutionAlgorithm algorithm = ConvolutionAlgorithm::automatic;

  FOVEAL_OPTIONS(strides, padding, dilations, groups, activation, layout, algorithm)
};

/// A 2-D convolution with other weights at each position. Inputs: x; weights [output height, output
/// width, outputs, inputs, kernel height, kernel width]; and an optional bias of their first three
/// axes.
struct LocallyConnected {
  static constexpr std::string_view name = "locally_connected";
  Dims strides = {};
  Padding padding = {};
  Activation activation = {};
  Layout layout = Layout::nchw;

  FOVEAL_OPTIONS(strides, padding, activation, layout)
};

inline Tensor locally_connected(const Tensor& x, const Tensor& weights, const Tensor& bias = {},
                                const LocallyConnected& options = {}, const Device& device = {}) {
  return compute(options, {x, weights, bias}, device)[0];
}

inline Tensor convolution(const Tensor& x, const Tensor& weights, const Tensor& bias = {},
                          const Convolution& options = {}, const Device& device = {}) {
  return compute(options, {x, weights, bias}, device)[0];
}

/// The transpose of a convolution: each input pixel adds its weights to a window of the output.
///
/// Inputs: x; weights [inputs, outputs / groups, kernel...]; and an optional bias [outputs].
struct Deconvolution {
  static constexpr std::string_view name = "deconvolution";
  /// Per spatial axis, or one for all. Empty means 1.
  Dims strides = {};
  /// What to cut from each side of the full result. A negative amount extends it instead.
  Padding padding = {};
  /// Per spatial axis, or one for all. Empty means 1.
  Dims dilations = {};
  int64_t groups = 1;
  Activation activation = {};
  Layout layout = Layout::nchw;

  FOVEAL_OPTIONS(strides, padding, dilations, groups, activation, layout)
};

inline Tensor deconvolution(const Tensor& x, const Tensor& weights, const Tensor& bias = {},
                            const Deconvolution& options = {}, const Device& device = {}) {
  return compute(options, {x, weights, bias}, device)[0];
}

}  // namespace foveal
