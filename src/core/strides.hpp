#pragma once

// Views as arithmetic on shapes and strides. An "order" lists the axes from the outermost in
// memory to the innermost: {0, 2, 3, 1} is an NCHW shape stored with its channels last.

#include <optional>

#include "foveal/tensor.hpp"

namespace foveal {

Dims identity_order(int rank);
Dims channels_last_order(int rank, Layout layout = Layout::nchw);
// Axes of size 1 and broadcast axes keep their places.
Dims memory_order(const TensorInfo& info);

// The same tensor without gaps, in the given order.
TensorInfo packed_in_order(const TensorInfo& info, const Dims& order);

// Checks that `order` is a permutation, in which negative axes count from the end.
TensorInfo permuted(const TensorInfo& info, const Dims& order);

// None if the elements would have to move.
std::optional<Strides> reshaped_strides(const TensorInfo& info, const Shape& shape);

// NumPy's rule. Throws if the shapes do not fit.
Shape broadcast_shapes(const Shape& a, const Shape& b);
bool broadcasts_to(const Shape& from, const Shape& to);
Strides broadcast_strides(const TensorInfo& info, const Shape& shape);

// The bytes that a view spans, relative to its first element.
struct Extent {
  int64_t begin = 0;
  int64_t end = 0;
};
Extent extent_of(const TensorInfo& info);

// Whether the byte ranges of two host tensors meet, or two device tensors share memory.
bool may_overlap(const Tensor& a, const Tensor& b);
// Whether two indices may name the same element.
bool may_overlap_itself(const TensorInfo& info);

}  // namespace foveal
