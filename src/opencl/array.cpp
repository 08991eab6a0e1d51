#include "opencl/array.hpp"

#include <bit>

#include "core/nest.hpp"

namespace foveal::opencl {

Array Array::as(const TensorInfo& info, int64_t skipped) const {
  if (!present()) return {};
  return {info, memory, operand, offset + skipped * size_of(type)};
}

Array Array::with_axes(const Shape& sizes, const Strides& steps, int64_t skipped) const {
  TensorInfo info = *this;
  info.shape = sizes;
  info.strides = steps;
  return as(info, skipped);
}

Array Array::sliced(int axis, int64_t begin, int64_t end) const {
  Shape sizes = shape;
  sizes[axis] = end - begin;
  return with_axes(sizes, strides, begin * strides[axis]);
}

Array Array::stepped(int axis, int64_t first, int64_t step) const {
  Array result = sliced(axis, first, first + ceil_div(shape[axis] - first, step));
  result.strides[axis] *= step;
  return result;
}

Array Array::picked(int axis, int64_t index) const {
  if (!present()) return {};
  Array result = sliced(axis, index, index + 1);
  result.shape.erase(axis);
  result.strides.erase(axis);
  return result;
}

Array Array::unsqueezed(int axis) const {
  if (!present()) return {};
  Array result = *this;
  result.shape.insert(axis, 1);
  result.strides.insert(axis, 0);
  return result;
}

Array Array::broadcast(const Shape& sizes) const {
  return with_axes(sizes, broadcast_strides(*this, sizes));
}

std::optional<Array> Array::reshaped(const Shape& sizes) const {
  const std::optional<Strides> steps = reshaped_strides(*this, sizes);
  return steps ? std::optional(with_axes(sizes, *steps)) : std::nullopt;
}

Array Array::stored() const {
  Array result = *this;
  result.quantization = {};
  return result;
}

Array Array::words() const {
  if (!present()) return {};
  Array result = stored();
  const int64_t size = size_of(type);
  result.type = size == 1   ? DataType::u8
                : size == 2 ? DataType::u16
                : size == 8 ? DataType::u64
                            : DataType::u32;
  if (type != DataType::keypoint) return result;
  for (int64_t& stride : result.strides) stride *= size / 4;
  result.shape.push_back(size / 4);
  result.strides.push_back(1);
  return result;
}

Array Array::as_maps(Layout layout) const {
  if (!present()) return {};
  const ops::MapView map(*this, layout);
  return with_axes({map.batch, map.channels, map.size[0], map.size[1], map.size[2]},
                   {map.batch_stride, map.channels == 1 ? 1 : map.channel_stride, map.stride[0],
                    map.stride[1], map.stride[2]});
}

int64_t Array::reach() const {
  if (!present()) return 0;
  const Extent extent = extent_of(*this);
  return std::max((extent.end - extent.begin) / size_of(type), elements());
}

// Granlund and Montgomery's method, for numbers below 2^31. Kernels for larger ones use `value`.
Divisor::Divisor(int64_t divisor) : value(std::max<int64_t>(divisor, 1)) {
  const auto small = static_cast<uint64_t>(std::min<int64_t>(value, INT32_MAX));
  shift = std::bit_width(small - 1);
  multiplier = static_cast<uint32_t>((((uint64_t{1} << shift) - small) << 32) / small + 1);
}

Walk::Walk(const std::array<TensorInfo, 4>& arrays, int32_t item_lanes) : lanes(item_lanes) {
  const Shape& shape = arrays[0].shape;
  const auto strides_of = [&](int i) { return broadcast_strides(arrays[i], shape); };
  Nest nest(shape, {strides_of(0), strides_of(1), strides_of(2), strides_of(3)});
  depth = std::max(nest.depth(), 1);
  for (int level = 0; level < depth; ++level) {
    const Nest::Loop loop = nest.take_innermost();
    if (level == 0) length = loop.size;
    const int64_t count = level == 0 ? ceil_div(loop.size, lanes) : loop.size;
    sizes[level] = count;
    items *= count;
    std::copy_n(loop.strides.begin(), 4, strides[level].begin());
  }
}

WindowAxes::WindowAxes(const ops::SlidingWindow& window) : axes{} {
  std::transform(window.begin(), window.end(), axes.begin(), [](const ops::SlidingAxis& axis) {
    return Axis{axis.output,   axis.window, axis.input, axis.stride,
                axis.dilation, axis.before, axis.after};
  });
}

int64_t WindowAxes::reach() const {
  int64_t most = 0;
  for (const Axis& axis : axes) {
    most = std::max({most, std::abs(axis.before), axis.input + axis.after,
                     axis.output.value * axis.stride, axis.taps.value * std::abs(axis.dilation)});
  }
  return most;
}

}  // namespace foveal::opencl
