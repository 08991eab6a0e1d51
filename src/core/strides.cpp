#include "core/strides.hpp"

#include <cstdlib>
#include <numeric>

#include "core/arithmetic.hpp"
#include "core/backend.hpp"

namespace foveal {

Dims identity_order(int rank) {
  Dims order = Dims::filled(rank, 0);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Dims channels_last_order(int rank, Layout layout) {
  Dims order = identity_order(rank);
  if (layout == Layout::nchw) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Dims memory_order(const TensorInfo& info) {
  const auto moves = [&](int axis) { return info.shape[axis] > 1 && info.strides[axis] != 0; };
  Dims order = identity_order(info.rank());
  for (int i = 0; i < info.rank(); ++i) {
    for (int j = i + 1; j < info.rank(); ++j) {
      if (moves(i) && moves(j) &&
          std::abs(info.strides[order[j]]) > std::abs(info.strides[order[i]])) {
        std::swap(order[i], order[j]);
      }
    }
  }
  return order;
}

TensorInfo packed_in_order(const TensorInfo& info, const Dims& order) {
  TensorInfo packed = info;
  int64_t stride = 1;
  for (int i = order.size() - 1; i >= 0; --i) {
    packed.strides[order[i]] = stride;
    stride = checked_multiply(stride, std::max<int64_t>(info.shape[order[i]], 1));
  }
  return packed;
}

TensorInfo permuted(const TensorInfo& info, const Dims& order) {
  TensorInfo result = info;
  unsigned seen = 0;
  for (int i = 0; i < std::min(order.size(), info.rank()); ++i) {
    const int axis = resolve_axis(order[i], info.rank(), "order");
    seen |= 1U << axis;
    result.shape[i] = info.shape[axis];
    result.strides[i] = info.strides[axis];
    if (axis == info.quantization.axis()) {
      result.quantization =
          Quantization::per_channel(i, info.quantization.scales(), info.quantization.zero_points());
    }
  }
  if (order.size() != info.rank() || seen + 1 != 1U << info.rank()) {
    invalid("order: expected a permutation of {} axes, got {}", info.rank(), order);
  }
  return result;
}

std::optional<Strides> reshaped_strides(const TensorInfo& info, const Shape& shape) {
  Strides strides = TensorInfo(info.type, shape).strides;
  if (info.elements() == 0) return strides;
  // From the inside out, each new axis takes its share of a run of old axes that are contiguous.
  int old_axis = info.rank();
  int64_t left = 1;
  int64_t stride = 1;
  for (int axis = shape.size() - 1; axis >= 0; --axis) {
    while (left % shape[axis] != 0) {
      --old_axis;
      if (info.shape[old_axis] == 1) continue;
      if (left == 1) stride = info.strides[old_axis];
      if (info.strides[old_axis] != stride * left) return std::nullopt;
      left *= info.shape[old_axis];
    }
    strides[axis] = stride;
    stride *= shape[axis];
    left /= shape[axis];
  }
  return strides;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast_shapes(b, a);
  Shape shape = a;
  for (int axis = 0; axis < b.size(); ++axis) {
    int64_t& size = shape[axis + a.size() - b.size()];
    if (size == 1) size = b[axis];
  }
  if (!broadcasts_to(b, shape)) invalid("the shapes {} and {} do not broadcast", a, b);
  return shape;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](int64_t size, int64_t wanted) { return size == wanted || size == 1; });
}

Strides broadcast_strides(const TensorInfo& info, const Shape& shape) {
  Strides strides = Strides::filled(shape.size(), 0);
  for (int axis = 0; axis < info.rank(); ++axis) {
    if (info.shape[axis] != 1) strides[axis + shape.size() - info.rank()] = info.strides[axis];
  }
  return strides;
}

Extent extent_of(const TensorInfo& info) {
  if (info.elements() == 0) return {};
  const int64_t element = size_of(info.type);
  Extent extent{0, element};
  for (int axis = 0; axis < info.rank(); ++axis) {
    const int64_t reach =
        checked_multiply(checked_multiply(info.shape[axis] - 1, info.strides[axis]), element);
    int64_t& side = reach < 0 ? extent.begin : extent.end;
    side = checked_add(side, reach);
  }
  return extent;
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  if (!a.present() || !b.present() || a.elements() == 0 || b.elements() == 0) return false;
  if (a.on_host() != b.on_host()) return false;
  if (!a.on_host()) return a.device_memory()->handle() == b.device_memory()->handle();
  const auto gap = static_cast<int64_t>(reinterpret_cast<uintptr_t>(b.raw_data()) -
                                        reinterpret_cast<uintptr_t>(a.raw_data()));
  const Extent of_a = extent_of(a.info());
  const Extent of_b = extent_of(b.info());
  return of_a.begin < gap + of_b.end && gap + of_b.begin < of_a.end;
}

bool may_overlap_itself(const TensorInfo& info) {
  if (info.elements() == 0) return false;
  const Dims order = memory_order(info);
  int64_t spanned = 1;
  for (int i = order.size() - 1; i >= 0; --i) {
    const int64_t size = info.shape[order[i]];
    const int64_t stride = std::abs(info.strides[order[i]]);
    if (size > 1 && stride < spanned) return true;
    spanned += (size - 1) * stride;
  }
  return false;
}

}  // namespace foveal
