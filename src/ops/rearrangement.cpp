#include "foveal/ops/rearrangement.hpp"

#include <cmath>

#include "core/elements.hpp"
#include "foveal/ops/pad.hpp"
#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

Terms decompose_fill(const Fill& op, Composer& composer, const Terms& /*inputs*/) {
  const TensorInfo info(op.type, op.shape, op.quantization);
  expect_per_tensor(info, "quantization");
  return {Term(composer, scalar_like(info, op.value)).broadcast(op.shape)};
}

template <class Real, class Element>
Tensor numbers_of(const Range& op) {
  const auto start = static_cast<Real>(op.start);
  const auto step = static_cast<Real>(op.step);
  const Real count = std::ceil((static_cast<Real>(op.end) - start) / step);
  if (!(std::abs(count) < 0x1p48)) {
    invalid("step: there is no range from {} to {} in steps of {}", start,
            static_cast<Real>(op.end), step);
  }
  Tensor numbers({data_type_of<Element>, {static_cast<int64_t>(std::max<Real>(count, 0))}});
  auto* next = numbers.data<Element>();
  for (int64_t i = 0; i < numbers.shape()[0]; ++i) {
    next[i] = from_double<Element>(start + static_cast<Real>(i) * step);
  }
  return numbers;
}

Terms decompose_range(const Range& op, Composer& composer, const Terms& /*inputs*/) {
  // A long double is slow, so it serves only where a double would round whole numbers.
  const bool is_huge = std::max(std::abs(op.start), std::abs(op.end)) >= 0x1p52;
  // The usual types need no cast from f64, which the GPUs of phones lack.
  if (op.quantization == Quantization()) {
    if (op.type == DataType::f32) return {{composer, numbers_of<double, float>(op)}};
    if (op.type == DataType::i32) return {{composer, numbers_of<double, int32_t>(op)}};
    if (op.type == DataType::i64 && !is_huge) return {{composer, numbers_of<double, int64_t>(op)}};
  }
  const Tensor numbers = is_huge && op.type == DataType::i64 ? numbers_of<long double, int64_t>(op)
                         : is_huge && op.type == DataType::u64
                             ? numbers_of<long double, uint64_t>(op)
                             : numbers_of<double, double>(op);
  return {Term(composer, numbers).apply(Cast{op.type, op.quantization})};
}

Terms decompose_flatten(const Flatten& op, Composer& /*composer*/, const Terms& inputs) {
  const Sizes shape = inputs[0].sizes();
  const int axis = op.axis == shape.rank() ? op.axis : resolve_axis(op.axis, shape.rank());
  return {inputs[0].reshape(
      {shape.slice(0, axis).product(), shape.slice(axis, shape.rank()).product()})};
}

constexpr int64_t max_outputs = 1 << 20;

Terms decompose_split(const Split& op, Composer& /*composer*/, const Terms& inputs) {
  const Size size = inputs[0].size(op.axis);
  expect(op.sizes.empty() != (op.parts == 0), "sizes and parts", "one of them",
         op.parts == 0 ? "neither" : "both");
  expect(op.parts >= 0 && op.parts <= max_outputs, "parts", "1 to 2^20", op.parts);
  Sizes lengths(op.sizes.begin(), op.sizes.end());
  Size rest = size;
  while (std::ssize(lengths) < op.parts) {
    const Size even = size % op.parts == 0 ? size / op.parts : size / op.parts + 1;
    lengths.push_back(std::min(even, rest));
    rest = rest - lengths.back();
  }
  return inputs[0].split(op.axis, lengths);
}

Terms decompose_stack(const Stack& op, Composer& /*composer*/, const Terms& inputs) {
  Terms parts;
  for (const Term& input : inputs) parts.push_back(input.unsqueeze(op.axis));
  return {join_along(op.axis, parts)};
}

Terms decompose_unstack(const Unstack& op, Composer& /*composer*/, const Terms& inputs) {
  const int64_t size = inputs[0].pinned_size(op.axis);
  expect(size > 0 && size <= max_outputs, "x", "1 to 2^20 entries along the axis", size);
  Terms parts;
  for (int64_t i = 0; i < size; ++i) {
    parts.push_back(inputs[0].slice(op.axis, i, i + 1).squeeze(op.axis));
  }
  return parts;
}

Terms decompose_tile(const Tile& op, Composer& /*composer*/, const Terms& inputs) {
  return {inputs[0].tile(op.repeats)};
}

Terms decompose_reverse(const Reverse& op, Composer& /*composer*/, const Terms& inputs) {
  Term x = inputs[0];
  const auto reversed = axis_mask(op.axes, x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (reversed[axis]) x = x.slice(axis, -1, INT64_MIN, -1);
  }
  return {x};
}

// Calls `rearrange(x, n, h, w, c)` on the input seen as NHWC, and gives the result in its layout.
template <class Rearrange>
Terms in_nhwc(const Term& x, Layout layout, Size2D block, const Rearrange& rearrange) {
  expect_rank(x.example(), 4, "x");
  expect(std::min(block.height, block.width) > 0 && std::max(block.height, block.width) <= 65536,
         "block", "sizes from 1 to 65536", Dims{block.height, block.width});
  const Term map = layout == Layout::nhwc ? x : x.transpose({0, 2, 3, 1});
  const Term result = rearrange(map, map.size(0), map.size(1), map.size(2), map.size(3));
  return {layout == Layout::nhwc ? result : result.transpose({0, 3, 1, 2})};
}

Size blocks_in(Size size, int64_t block, std::string_view what) {
  if (size % block != 0) {
    invalid("x: expected {} that is a multiple of {}, got {}", what, block, size);
  }
  return size / block;
}

Terms decompose_space_to_depth(const SpaceToDepth& op, Composer& /*composer*/,
                               const Terms& inputs) {
  const int64_t b = op.block;
  return in_nhwc(inputs[0], op.layout, {b, b}, [&](const Term& x, Size n, Size h, Size w, Size c) {
    const Term blocks =
        x.reshape({n, blocks_in(h, b, "a height"), b, blocks_in(w, b, "a width"), b, c});
    const Dims order =
        op.order == BlockOrder::pixels_first ? Dims{0, 1, 3, 2, 4, 5} : Dims{0, 1, 3, 5, 2, 4};
    return blocks.transpose(order).reshape({n, h / b, w / b, c * b * b});
  });
}

Terms decompose_depth_to_space(const DepthToSpace& op, Composer& /*composer*/,
                               const Terms& inputs) {
  const int64_t b = op.block;
  return in_nhwc(inputs[0], op.layout, {b, b}, [&](const Term& x, Size n, Size h, Size w, Size c) {
    c = blocks_in(c, b * b, "a channel count");
    const Term blocks = op.order == BlockOrder::pixels_first
                            ? x.reshape({n, h, w, b, b, c}).transpose({0, 1, 3, 2, 4, 5})
                            : x.reshape({n, h, w, c, b, b}).transpose({0, 1, 4, 2, 5, 3});
    return blocks.reshape({n, h * b, w * b, c});
  });
}

// Pads the height and width of an NHWC map, or with a `sign` of −1 crops them.
Term pad_map(const Term& x, const Padding& amounts, int64_t sign, std::string_view argument) {
  if (amounts.empty()) return x;
  expect(amounts.size() == 2, argument, "2 pairs", amounts.size());
  Pad pad{Padding(4)};
  for (int i = 0; i < 2; ++i) {
    expect(std::min(amounts[i].first, amounts[i].second) >= 0, argument, "no negative amount",
           Dims{amounts[i].first, amounts[i].second});
    pad.padding[i + 1] = {sign * amounts[i].first, sign * amounts[i].second};
  }
  return x.apply(pad);
}

Terms decompose_space_to_batch(const SpaceToBatch& op, Composer& /*composer*/,
                               const Terms& inputs) {
  return in_nhwc(inputs[0], op.layout, op.block,
                 [&](const Term& x, Size n, Size h, Size w, Size c) {
                   const Term padded = pad_map(x, op.padding, 1, "padding");
                   h = blocks_in(padded.size(1), op.block.height, "a padded height");
                   w = blocks_in(padded.size(2), op.block.width, "a padded width");
                   return padded.reshape({n, h, op.block.height, w, op.block.width, c})
                       .transpose({2, 4, 0, 1, 3, 5})
                       .reshape({op.block.height * op.block.width * n, h, w, c});
                 });
}

Terms decompose_batch_to_space(const BatchToSpace& op, Composer& /*composer*/,
                               const Terms& inputs) {
  return in_nhwc(
      inputs[0], op.layout, op.block, [&](const Term& x, Size n, Size h, Size w, Size c) {
        n = blocks_in(n, op.block.height * op.block.width, "a batch");
        const Term blocks =
            x.reshape({op.block.height, op.block.width, n, h, w, c}).transpose({2, 3, 0, 4, 1, 5});
        return pad_map(blocks.reshape({n, h * op.block.height, w * op.block.width, c}), op.crops,
                       -1, "crops");
      });
}

Terms decompose_channel_shuffle(const ChannelShuffle& op, Composer& /*composer*/,
                                const Terms& inputs) {
  const Term& x = inputs[0];
  const int axis = resolve_axis(op.axis, x.rank());
  expect(op.groups > 0, "groups", "a number above 0", op.groups);
  Sizes grouped = x.sizes();
  grouped[axis] = blocks_in(grouped[axis], op.groups, "a channel count");
  Dims order = identity_order(grouped.rank() + 1);
  std::swap(order[axis], order[axis + 1]);
  return {x.reshape(grouped.with(axis, op.groups)).transpose(order).reshape(x.sizes())};
}

}  // namespace

Definitions rearrangement_ops() {
  return {
      composite<Fill, decompose_fill>({}),
      composite<Range, decompose_range>({}),
      composite<Flatten, decompose_flatten>({"x"}),
      composite<Split, decompose_split>({"x"}),
      composite<Stack, decompose_stack>({"parts*"}),
      composite<Unstack, decompose_unstack>({"x"}),
      composite<Tile, decompose_tile>({"x"}),
      composite<Reverse, decompose_reverse>({"x"}),
      composite<SpaceToDepth, decompose_space_to_depth>({"x"}),
      composite<DepthToSpace, decompose_depth_to_space>({"x"}),
      composite<SpaceToBatch, decompose_space_to_batch>({"x"}),
      composite<BatchToSpace, decompose_batch_to_space>({"x"}),
      composite<ChannelShuffle, decompose_channel_shuffle>({"x"}),
  };
}

}  // namespace foveal::ops
