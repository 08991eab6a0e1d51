#pragma once

#include "foveal/operator.hpp"

namespace foveal {

enum class PoolingKind {
  max,
  average,
  l2,  ///< The root of the sum of squares.
};

/// Reduces a sliding window over 1, 2 or 3 spatial axes. Input: x, in f32, f16 or bf16; max also
/// takes 8-bit integers.
struct Pooling {
  static constexpr std::string_view name = "pooling";
  PoolingKind kind = PoolingKind::max;
  /// Per spatial axis, or one for all, like the next three. Empty means the whole map.
  Dims window = {};
  /// Empty means 1.
  Dims strides = {};
  /// Empty means 0.
  Padding padding = {};
  /// Empty means 1.
  Dims dilations = {};
  /// Rounds the output size up, though no window starts in the padding at the end.
  bool ceil_mode = false;
  /// Whether the average's divisor counts padding.
  bool count_padding = false;
  /// Adds an i64 output: where in its channel's map, in row order, each maximum first stands.
  bool indices = false;
  Layout layout = Layout::nchw;

  FOVEAL_OPTIONS(kind, window, strides, padding, dilations, ceil_mode, count_padding, indices,
                 layout)
};

inline Tensor pooling(const Tensor& x, const Pooling& options, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

/// Puts the maxima that Pooling found back in their places, among zeros. Inputs: they and their
/// indices.
struct MaxUnpool {
  static constexpr std::string_view name = "max_unpool";
  /// The sizes of the result's spatial axes.
  Dims size = {};
  Layout layout = Layout::nchw;

  FOVEAL_OPTIONS(size, layout)
};

inline Tensor max_unpool(const Tensor& x, const Tensor& indices, const MaxUnpool& options,
                         const Device& device = {}) {
  return compute(options, {x, indices}, device)[0];
}

}  // namespace foveal
