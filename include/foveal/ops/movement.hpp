#pragma once

#include <vector>

#include "foveal/operator.hpp"

namespace foveal {

// These take any element type. Inside a graph, all but Gather and Scatter are views where strides
// allow.

/// The same elements in the same row order, in another shape. Input: x.
struct Reshape {
  static constexpr std::string_view name = "reshape";
  /// One size may be −1, for what is left.
  Shape shape = {};

  FOVEAL_OPTIONS(shape)
};

/// Reorders the axes. Input: x.
struct Transpose {
  static constexpr std::string_view name = "transpose";
  /// The output's axis i is the input's axis `order[i]`. Empty reverses them.
  Dims order = {};

  FOVEAL_OPTIONS(order)
};

/// `x[start:end:step]` on some axes, as in Python. Input: x.
struct Slice {
  static constexpr std::string_view name = "slice";
  Dims starts = {};
  Dims ends = {};
  /// Empty means 0, 1, 2 and so on.
  Dims axes = {};
  /// Empty means 1.
  Dims steps = {};

  FOVEAL_OPTIONS(starts, ends, axes, steps)
};

/// Repeats axes of size 1, as NumPy's `broadcast_to` does. Input: x.
struct Broadcast {
  static constexpr std::string_view name = "broadcast";
  Shape shape = {};

  FOVEAL_OPTIONS(shape)
};

/// Joins any number of inputs along an axis.
struct Concat {
  static constexpr std::string_view name = "concat";
  int axis = 0;

  FOVEAL_OPTIONS(axis)
};

/// Picks entries along an axis, as NumPy's `take` does. Inputs: x, and i32, u32 or i64 indices.
/// Negative indices count from the end; one out of range is an error.
struct Gather {
  static constexpr std::string_view name = "gather";
  int axis = 0;

  FOVEAL_OPTIONS(axis)
};

enum class ScatterKind { replace, add, subtract, multiply, minimum, maximum };

/// The opposite of Gather: a copy of x, with the entries at some indices of an axis replaced.
/// Inputs: x, indices, and updates shaped like Gather's result. Of equal indices, the last wins.
struct Scatter {
  static constexpr std::string_view name = "scatter";
  int axis = 0;
  /// The others combine each update with what is there, in order. They take plain numbers.
  ScatterKind kind = ScatterKind::replace;

  FOVEAL_OPTIONS(axis, kind)
};

inline Tensor reshape(const Tensor& x, const Reshape& options, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor transpose(const Tensor& x, const Transpose& options = {}, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor slice(const Tensor& x, const Slice& options, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor broadcast(const Tensor& x, const Broadcast& options, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor concat(const std::vector<Tensor>& parts, const Concat& options = {},
                     const Device& device = {}) {
  return compute(options, parts, device)[0];
}

inline Tensor gather(const Tensor& x, const Tensor& indices, const Gather& options = {},
                     const Device& device = {}) {
  return compute(options, {x, indices}, device)[0];
}

inline Tensor scatter(const Tensor& x, const Tensor& indices, const Tensor& updates,
                      const Scatter& options = {}, const Device& device = {}) {
  return compute(options, {x, indices, updates}, device)[0];
}

}  // namespace foveal
