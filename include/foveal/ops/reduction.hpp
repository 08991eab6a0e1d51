#pragma once

#include "foveal/operator.hpp"

namespace foveal {

enum class ReduceKind {
  sum,
  mean,
  product,
  sum_of_squares,
  min,
  max,
  arg_min,  ///< The i64 position, in row order over the reduced axes.
  arg_max,
};

/// Reduces some axes to one element each. Input: x, of any numeric type; min and max also take
/// quantized tensors, and all but the mean bool. A NaN is both the least and the greatest value.
/// Sums and products of integers and bools are i64, or from unsigned integers u64, as in NumPy.
struct Reduce {
  static constexpr std::string_view name = "reduce";
  ReduceKind kind = ReduceKind::sum;
  /// Empty means all.
  Dims axes = {};
  bool keep_dims = false;
  /// Whether arg_min and arg_max give the last of equal values, not the first.
  bool last_index = false;

  FOVEAL_OPTIONS(kind, axes, keep_dims, last_index)
};

inline Tensor reduce(const Tensor& x, const Reduce& options, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

/// Running totals along an axis. Input: x. The result has the type of a sum by Reduce.
struct CumulativeSum {
  static constexpr std::string_view name = "cumulative_sum";
  int axis = -1;
  /// Whether a total leaves out its own element.
  bool exclusive = false;
  bool reverse = false;

  FOVEAL_OPTIONS(axis, exclusive, reverse)
};

inline Tensor cumulative_sum(const Tensor& x, const CumulativeSum& options = {},
                             const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

}  // namespace foveal
