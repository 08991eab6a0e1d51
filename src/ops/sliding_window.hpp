#pragma once

// The geometry of convolution and pooling. Every map is given three spatial axes, so that kernels
// handle one case: a 2-D map has depth 1, and a 1-D map is a single column.

#include <array>

#include "core/window.hpp"
#include "ops/definition.hpp"

namespace foveal::ops {

// A batch of maps in either layout.
struct MapView {
  int64_t batch = 0;
  int64_t channels = 0;
  std::array<int64_t, 3> size = {1, 1, 1};
  int64_t batch_stride = 0;
  int64_t channel_stride = 0;
  std::array<int64_t, 3> stride = {};

  MapView() = default;
  MapView(const TensorInfo& info, Layout layout);

  int64_t pixels() const { return size[0] * size[1] * size[2]; }
  bool has_contiguous_channels() const { return channel_stride == 1 || channels == 1; }
  // Whether pixel i of an image, in row order, is at i × pixel_stride().
  bool has_even_pixels() const;
  int64_t pixel_stride() const;
};

// Where spatial axis `axis` of `count` stands among the three.
constexpr int canonical_axis(int axis, int count) { return count == 3 ? axis : axis + 1; }

struct SlidingAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t window = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;

  int64_t span() const { return (window - 1) * dilation + 1; }
  // The input positions under `count` outputs.
  int64_t reach(int64_t count) const { return (count - 1) * stride + span(); }
  // The input position of the window's first tap, which may lie in the padding.
  int64_t start(int64_t position) const { return position * stride - before; }
  // The taps of an output position that fall inside the input.
  Window taps_inside(int64_t position) const;
  // In ceil mode the last window may reach past the padding, and those taps do not count.
  int64_t taps_within_padding(int64_t position) const {
    return SlidingAxis{before + input + after, output, window, stride, dilation}
        .taps_inside(position)
        .size();
  }
  // The output positions for which a tap falls inside the input.
  Window outputs_inside(int64_t tap) const;
  bool is_padded() const { return before > 0 || start(output - 1) + span() > input; }
};

using SlidingWindow = std::array<SlidingAxis, 3>;

// One pair for each spatial axis of `x`, from that many, one or none.
Padding padding_per_axis(const Padding& padding, const TensorInfo& x);
std::pair<int64_t, int64_t> padding_at(const Padding& padding, const TensorInfo& x, int axis);

// Validates the options, whose lists may have one entry for all axes or none.
SlidingWindow window_options(const TensorInfo& x, Layout layout, const Dims& window,
                             const Dims& strides, const Dims& dilations);

// Refuses a padded map that is too large, so that kernels can lay out parts of it without checks.
SlidingWindow bounded(SlidingWindow axes, int64_t channels);

// Does both, and works out the output sizes.
SlidingWindow sliding_window(const TensorInfo& x, Layout layout, const Dims& window,
                             const Dims& strides, const Padding& padding, const Dims& dilations,
                             bool ceil_mode = false);

// The sizes of a node's result, whose size options are its padding. `axes` are from
// window_options(), and `window` has an entry for each spatial axis.
Sizes sliding_sizes(const SizedNode& node, Layout layout, Size channels, const Sizes& window,
                    const SlidingWindow& axes, bool ceil_mode = false);
// The padding in all that leaves one output for each stride of the input.
Size same_padding(Size input, int64_t stride, Size span);
// The amounts before and after a spatial axis, from such options.
std::pair<Size, Size> padding_at(const Sizes& options, int axis);

// The spatial sizes of `x`, whose rank must be 3, 4 or 5.
Shape spatial_shape(const TensorInfo& x, Layout layout);

// A result like `x`, with other channels and sizes, stored with its channels last.
TensorInfo sliding_output(const TensorInfo& x, Layout layout, int64_t channels,
                          const std::array<int64_t, 3>& size);

inline std::array<int64_t, 3> output_size(const SlidingWindow& axes) {
  return {axes[0].output, axes[1].output, axes[2].output};
}
inline int64_t tap_count(const SlidingWindow& axes) {
  return axes[0].window * axes[1].window * axes[2].window;
}

}  // namespace foveal::ops
