#include "ops/sliding_window.hpp"

#include "core/limits.hpp"
#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

// How many places a window can take, which is below 1 if it does not fit. N is a number or a Size.
template <class N>
N window_count(N input, N before, N after, N span, int64_t stride, bool ceil_mode) {
  const N room = input + before + after - span + (ceil_mode ? stride - 1 : 0);
  if (room < 0) return 0;
  const N last = room / stride;
  return ceil_mode && last * stride - before >= input ? last : last + 1;
}

}  // namespace

MapView::MapView(const TensorInfo& info, Layout layout)
    : batch(info.shape[0]), batch_stride(info.strides[0]) {
  const int count = info.rank() - 2;
  const int channel_axis = layout == Layout::nchw ? 1 : count + 1;
  channels = info.shape[channel_axis];
  channel_stride = info.strides[channel_axis];
  for (int i = 0; i < count; ++i) {
    const int axis = i + (layout == Layout::nchw ? 2 : 1);
    size[canonical_axis(i, count)] = info.shape[axis];
    stride[canonical_axis(i, count)] = info.strides[axis];
  }
}

int64_t MapView::pixel_stride() const {
  for (int i = 2; i >= 0; --i) {
    if (size[i] != 1) return stride[i];
  }
  return channels;
}

bool MapView::has_even_pixels() const {
  int64_t expected = pixel_stride();
  for (int i = 2; i >= 0; --i) {
    if (size[i] != 1 && stride[i] != expected) return false;
    expected *= size[i];
  }
  return true;
}

Window SlidingAxis::taps_inside(int64_t position) const {
  const int64_t first = start(position);
  if (first >= 0 && first + span() <= input) return {0, window};
  const int64_t begin = std::min(window, ceil_div(std::max<int64_t>(-first, 0), dilation));
  return {begin,
          std::clamp(ceil_div(std::max<int64_t>(input - first, 0), dilation), begin, window)};
}

Window SlidingAxis::outputs_inside(int64_t tap) const {
  // Outputs and taps swap roles.
  return SlidingAxis{input, window, output, dilation, stride, before, after}.taps_inside(tap);
}

Shape spatial_shape(const TensorInfo& x, Layout layout) {
  expect_enum(layout, Layout::nhwc, "layout");
  expect(x.rank() >= 3, "x", "a batch, channels and spatial axes", x);
  if (x.rank() > 5) unsupported("x: expected at most 3 spatial axes, got {}", x);
  return layout == Layout::nchw ? x.shape.slice(2, x.rank()) : x.shape.slice(1, x.rank() - 1);
}

std::pair<int64_t, int64_t> padding_at(const Padding& padding, const TensorInfo& x, int axis) {
  const int count = x.rank() - 2;
  if (padding.size() > 1 && std::ssize(padding) != count) {
    invalid("padding: expected {} pairs for {}, got {}", count, x, padding.size());
  }
  return padding.empty() ? Padding::value_type() : padding[padding.size() == 1 ? 0 : axis];
}

Padding padding_per_axis(const Padding& padding, const TensorInfo& x) {
  Padding all;
  for (int axis = 0; axis < x.rank() - 2; ++axis) all.push_back(padding_at(padding, x, axis));
  return all;
}

SlidingWindow window_options(const TensorInfo& x, Layout layout, const Dims& window,
                             const Dims& strides, const Dims& dilations) {
  const Shape input = spatial_shape(x, layout);
  const int count = input.size();
  const auto entry = [&](const Dims& values, int i, std::string_view argument) -> int64_t {
    if (values.empty()) return 1;
    if (values.size() != count && values.size() != 1) {
      invalid("{}: expected {} values for {}, got {}", argument, count, x, values);
    }
    const int64_t value = values[values.size() == 1 ? 0 : i];
    expect(value > 0 && value <= INT32_MAX, argument, "values from 1 to 2^31 - 1", values);
    return value;
  };
  SlidingWindow axes;
  for (int i = 0; i < count; ++i) {
    axes[canonical_axis(i, count)] = {input[i], 0, entry(window, i, "window"),
                                      entry(strides, i, "strides"),
                                      entry(dilations, i, "dilations")};
  }
  return axes;
}

SlidingWindow bounded(SlidingWindow axes, int64_t channels) {
  int64_t elements = std::max<int64_t>(channels, 1);
  for (SlidingAxis& axis : axes) {
    const int64_t extent =
        std::max(axis.input + std::abs(axis.before) + std::abs(axis.after), axis.span());
    // A stride that is never taken may be any size.
    axis.stride = std::min(axis.stride, std::max<int64_t>(extent, 1 << 10));
    elements = checked_multiply(elements, extent);
  }
  expect(elements <= max_elements, "padded map", "at most 2^40 elements", elements);
  return axes;
}

SlidingWindow sliding_window(const TensorInfo& x, Layout layout, const Dims& window,
                             const Dims& strides, const Padding& padding, const Dims& dilations,
                             bool ceil_mode) {
  SlidingWindow axes = window_options(x, layout, window, strides, dilations);
  const int count = x.rank() - 2;
  for (int i = 0; i < count; ++i) {
    SlidingAxis& axis = axes[canonical_axis(i, count)];
    std::tie(axis.before, axis.after) = padding_at(padding, x, i);
    if (std::min(axis.before, axis.after) < 0 || std::max(axis.before, axis.after) > INT32_MAX) {
      invalid("padding: expected amounts from 0 to 2^31 - 1, got [{}, {}]", axis.before,
              axis.after);
    }
    if (axis.input + axis.before + axis.after + (ceil_mode ? axis.stride - 1 : 0) < axis.span()) {
      invalid("x: a window spanning {} does not fit spatial axis {} of {}", axis.span(), i, x);
    }
    axis.output =
        window_count(axis.input, axis.before, axis.after, axis.span(), axis.stride, ceil_mode);
  }
  return bounded(axes, MapView(x, layout).channels);
}

Size same_padding(Size input, int64_t stride, Size span) {
  return greater(((input + stride - 1) / stride - 1) * stride + span - input, 0);
}

std::pair<Size, Size> padding_at(const Sizes& options, int axis) {
  if (options.empty()) return {};
  const int first = 2 * axis % options.rank();
  return {options[first], options[first + 1]};
}

Sizes sliding_sizes(const SizedNode& node, Layout layout, Size channels, const Sizes& window,
                    const SlidingWindow& axes, bool ceil_mode) {
  Sizes sizes = node.inputs[0];
  const int count = window.rank();
  sizes[layout == Layout::nchw ? 1 : count + 1] = channels;
  for (int i = 0; i < count; ++i) {
    const SlidingAxis& axis = axes[canonical_axis(i, count)];
    const auto [before, after] = padding_at(node.options, i);
    Size& size = sizes[i + (layout == Layout::nchw ? 2 : 1)];
    size = window_count(size, before, after, (window[i] - 1) * axis.dilation + 1, axis.stride,
                        ceil_mode);
  }
  return sizes;
}

TensorInfo sliding_output(const TensorInfo& x, Layout layout, int64_t channels,
                          const std::array<int64_t, 3>& size) {
  Shape shape{x.shape[0]};
  for (int i = 0; i < x.rank() - 2; ++i) shape.push_back(size[canonical_axis(i, x.rank() - 2)]);
  shape.insert(layout == Layout::nchw ? 1 : shape.size(), channels);
  return packed_in_order({x.type, shape, x.quantization}, channels_last_order(x.rank(), layout));
}

}  // namespace foveal::ops
