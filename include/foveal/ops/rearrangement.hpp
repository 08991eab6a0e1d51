#pragma once

#include <vector>

#include "foveal/operator.hpp"

namespace foveal {

// Data movement that is composed of the operators in movement.hpp. These take any element type.

/// A tensor that holds one value throughout. No inputs.
struct Fill {
  static constexpr std::string_view name = "fill";
  Shape shape = {};
  /// A real number, rounded and saturated to the type. A long double holds every 64-bit integer.
  long double value = 0;
  DataType type = DataType::f32;
  Quantization quantization = {};

  FOVEAL_OPTIONS(shape, value, type, quantization)
};

/// The numbers from `start` up to, but without, `end`. No inputs. Whole ones are exact, and others
/// are counted in f64, as in NumPy.
struct Range {
  static constexpr std::string_view name = "range";
  long double start = 0;
  long double end = 0;
  long double step = 1;
  DataType type = DataType::f32;
  Quantization quantization = {};

  FOVEAL_OPTIONS(start, end, step, type, quantization)
};

/// Makes a matrix, whose rows are the axes before `axis`. Input: x.
struct Flatten {
  static constexpr std::string_view name = "flatten";
  int axis = 1;

  FOVEAL_OPTIONS(axis)
};

/// Cuts an axis into parts, which are the outputs. Input: x.
struct Split {
  static constexpr std::string_view name = "split";
  int axis = 0;
  /// Either the size of each part...
  std::vector<int64_t> sizes = {};
  /// ...or their number. If that does not divide the axis, the last parts are smaller.
  int64_t parts = 0;

  FOVEAL_OPTIONS(axis, sizes, parts)
};

/// Joins any number of inputs of one shape along a new axis.
struct Stack {
  static constexpr std::string_view name = "stack";
  int axis = 0;

  FOVEAL_OPTIONS(axis)
};

/// One output for each index of an axis, without that axis. Input: x.
struct Unstack {
  static constexpr std::string_view name = "unstack";
  int axis = 0;

  FOVEAL_OPTIONS(axis)
};

/// Repeats the whole of x along each axis. Input: x.
struct Tile {
  static constexpr std::string_view name = "tile";
  Dims repeats = {};

  FOVEAL_OPTIONS(repeats)
};

/// Turns some axes back to front. Input: x.
struct Reverse {
  static constexpr std::string_view name = "reverse";
  /// Empty means all.
  Dims axes = {};

  FOVEAL_OPTIONS(axes)
};

/// How the channels of a block of pixels are ordered.
enum class BlockOrder {
  pixels_first,  ///< Each pixel's channels stay together: TensorFlow, ONNX's DCR, Darknet's reorg.
  channels_first,  ///< Each channel's pixels stay together: PyTorch's pixel shuffle, ONNX's CRD.
};

/// Moves each square block of pixels into the channels of one pixel. Input: x, 4-D.
struct SpaceToDepth {
  static constexpr std::string_view name = "space_to_depth";
  int64_t block = 2;
  BlockOrder order = BlockOrder::pixels_first;
  Layout layout = Layout::nchw;

  FOVEAL_OPTIONS(block, order, layout)
};

/// The opposite of SpaceToDepth. Input: x, 4-D.
struct DepthToSpace {
  static constexpr std::string_view name = "depth_to_space";
  int64_t block = 2;
  BlockOrder order = BlockOrder::pixels_first;
  Layout layout = Layout::nchw;

  FOVEAL_OPTIONS(block, order, layout)
};

/// Pads with zeros, and makes a batch of each position within a block. Input: x, 4-D.
struct SpaceToBatch {
  static constexpr std::string_view name = "space_to_batch";
  Size2D block = {2, 2};
  /// For the height and the width. Empty means 0.
  Padding padding = {};
  Layout layout = Layout::nchw;

  FOVEAL_OPTIONS(block, padding, layout)
};

/// The opposite of SpaceToBatch. Input: x, 4-D.
struct BatchToSpace {
  static constexpr std::string_view name = "batch_to_space";
  Size2D block = {2, 2};
  /// For the height and the width. Empty means 0.
  Padding crops = {};
  Layout layout = Layout::nchw;

  FOVEAL_OPTIONS(block, crops, layout)
};

/// Deals the channels out: the first of each group, then the second of each, and so on. Input: x.
struct ChannelShuffle {
  static constexpr std::string_view name = "channel_shuffle";
  int64_t groups = 2;
  /// The axis of the channels.
  int axis = 1;

  FOVEAL_OPTIONS(groups, axis)
};

inline Tensor fill(const Fill& options, const Device& device = {}) {
  return compute(options, {}, device)[0];
}

inline Tensor range(const Range& options, const Device& device = {}) {
  return compute(options, {}, device)[0];
}

inline Tensor flatten(const Tensor& x, const Flatten& options = {}, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline std::vector<Tensor> split(const Tensor& x, const Split& options, const Device& device = {}) {
  return compute(options, {x}, device);
}

inline Tensor stack(const std::vector<Tensor>& parts, const Stack& options = {},
                    const Device& device = {}) {
  return compute(options, parts, device)[0];
}

inline std::vector<Tensor> unstack(const Tensor& x, const Unstack& options = {},
                                   const Device& device = {}) {
  return compute(options, {x}, device);
}

inline Tensor tile(const Tensor& x, const Tile& options, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor reverse(const Tensor& x, const Reverse& options = {}, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor space_to_depth(const Tensor& x, const SpaceToDepth& options = {},
                             const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor depth_to_space(const Tensor& x, const DepthToSpace& options = {},
                             const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor space_to_batch(const Tensor& x, const SpaceToBatch& options = {},
                             const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor batch_to_space(const Tensor& x, const BatchToSpace& options = {},
                             const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor channel_shuffle(const Tensor& x, const ChannelShuffle& options = {},
                              const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

}  // namespace foveal
