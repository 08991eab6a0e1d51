#pragma once

// Tensors as the recorded kernels see them, and the arguments that describe their indexing. Each
// struct here has a twin in kernels/.

#include "core/backend.hpp"
#include "core/strides.hpp"
#include "ops/sliding_window.hpp"

namespace foveal::opencl {

// A view of the device's memory. A kernel takes it as TENSOR(name), with its first five axes.
struct Array : TensorInfo {
  // It is in a buffer of its own, or else in an operand of each run: the inputs, then the outputs.
  std::shared_ptr<DeviceMemory> memory = {};
  int operand = -1;
  int64_t offset = 0;

  // Another view of the same memory, which starts `skipped` elements further on.
  Array as(const TensorInfo& info, int64_t skipped = 0) const;
  Array with_axes(const Shape& sizes, const Strides& steps, int64_t skipped = 0) const;
  Array permuted(const Dims& order) const { return as(foveal::permuted(*this, order)); }
  Array sliced(int axis, int64_t begin, int64_t end) const;
  // From `first` on, every `step`th.
  Array stepped(int axis, int64_t first, int64_t step) const;
  // Without the axis.
  Array picked(int axis, int64_t index) const;
  // With a new axis of size 1.
  Array unsqueezed(int axis) const;
  Array broadcast(const Shape& sizes) const;
  // None where the strides do not allow it.
  std::optional<Array> reshaped(const Shape& sizes) const;
  // The stored numbers, without their quantization.
  Array stored() const;
  // The same bits, as unsigned integers. A key point gains an axis.
  Array words() const;
  // With the axes N, C, D, H, W.
  Array as_maps(Layout layout) const;
  // No index into it is larger.
  int64_t reach() const;
  // With the axes H, W, C.
  Array as_image() const { return rank() == 2 ? unsqueezed(2) : *this; }
};

// A dense array in a buffer of its own, which a kernel takes as a plain pointer.
struct Plain {
  const Array& array;
};

// Divides by a multiplication, since GPUs have no instruction for it.
struct Divisor {
  int64_t value;
  uint32_t multiplier;
  uint32_t shift;

  Divisor(int64_t divisor = 1);
};

// Nested loops over up to four arrays of one shape, in the memory order of the first. Each work
// item takes `lanes` elements of the innermost loop.
struct Walk {
  // Innermost first.
  std::array<Divisor, max_rank> sizes;
  std::array<std::array<int64_t, 4>, max_rank> strides{};
  int64_t length = 1;
  int64_t items = 1;
  int32_t depth = 1;
  int32_t lanes;

  // Arrays that are absent stay at 0, and the others broadcast to the first.
  explicit Walk(const std::array<TensorInfo, 4>& arrays, int32_t item_lanes = 4);
};

// The geometry of a sliding window, along D, H and W.
struct WindowAxes {
  struct Axis {
    Divisor output;
    Divisor taps;
    int64_t input;
    int64_t stride;
    int64_t dilation;
    int64_t before;
    int64_t after;
  };
  std::array<Axis, 3> axes;

  explicit WindowAxes(const ops::SlidingWindow& window);
  // No position is further from 0.
  int64_t reach() const;
};

}  // namespace foveal::opencl
