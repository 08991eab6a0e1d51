#include <cmath>

#include "foveal/foveal.hpp"
#include "import/tflite/call.hpp"

namespace foveal::tflite {

namespace {

Padding pairs_of(Call& call, size_t index) {
  const std::vector<int64_t> values = call.integers(index);
  Padding pairs;
  for (size_t i = 0; i + 1 < values.size(); i += 2) pairs.emplace_back(values[i], values[i + 1]);
  return pairs;
}

Terms concatenation(Call& call) {
  return {call.activated(ops::join_along(call.integer("axis"), call.all_inputs()))};
}

Terms pack(Call& call) {
  Terms parts = call.all_inputs();
  for (Term& part : parts) part = part.unsqueeze(call.integer("axis"));
  return {ops::join_along(call.integer("axis"), parts)};
}

Terms unpack(Call& call) { return call[0].apply_all(Unstack{call.integer("axis")}); }

Terms split_evenly(Call& call) {
  return call[1].apply_all(
      Split{.axis = call.axis(0), .parts = static_cast<int64_t>(call.output_count())});
}

Terms split_by_sizes(Call& call) {
  Sizes sizes = call.sizes_in(1);
  Size rest = call.stored(0).size(call.axis(2));
  for (const Size size : sizes) rest = rest - std::max<Size>(size, 0);
  std::replace(sizes.begin(), sizes.end(), Size(-1), rest);
  return call[0].split(call.axis(2), sizes);
}

Terms reshape_as_given(Call& call) {
  const bool has_input = call.stored(1).present() && call.stored(1).rank() == 1;
  // Old files write a scalar's shape as [0].
  return {call[0].reshape(has_input                ? call.sizes_in(1)
                          : call.list() == Dims{0} ? Sizes()
                                                   : Sizes(call.list()))};
}

Terms squeeze(Call& call) {
  Term x = call[0];
  const int rank = x.rank();
  const Dims listed = call.list();
  for (int axis = rank - 1; axis >= 0; --axis) {
    const bool named = std::any_of(listed.begin(), listed.end(), [&](int64_t given) {
      return resolve_axis(given, rank) == axis;
    });
    if (listed.empty() ? x.size(axis) == 1 : named) x = x.squeeze(axis);
  }
  return {x};
}

Terms slice_by_sizes(Call& call) {
  Sizes bounds = call.sizes_in(1);
  const Sizes lengths = call.sizes_in(2);
  expect(lengths.size() == bounds.size(), "ends", "one per start", lengths);
  const Dims room = Dims::filled(lengths.rank(), 0);
  for (int i = 0; i < lengths.rank(); ++i) {
    bounds.push_back(lengths[i] < 0 ? INT64_MAX : bounds[i] + lengths[i]);
  }
  return {call[0].apply(Slice{room, room}, {}, bounds)};
}

Terms strided_slice(Call& call) {
  const Sizes begins = call.sizes_in(1);
  const Sizes ends = call.sizes_in(2);
  const Dims steps(call.integers(3));
  expect(ends.size() == begins.size() && steps.size() == begins.rank(), "ends and strides",
         "one per begin", ends);
  const auto has = [&](std::string_view mask, int entry) {
    return (call.integer(mask) >> entry & 1) != 0;
  };
  Term x = call[0];
  for (int entry = 0, axis = 0; entry < begins.rank(); ++entry) {
    if (has("ellipsis_mask", entry)) {
      axis = x.rank();
      for (int later = entry + 1; later < begins.rank(); ++later) {
        axis -= has("new_axis_mask", later) ? 0 : 1;
      }
    } else if (has("new_axis_mask", entry)) {
      x = x.unsqueeze(axis++);
    } else if (has("shrink_axis_mask", entry)) {
      const Size index = has("begin_mask", entry) ? 0 : begins[entry];
      x = x.slice(axis, index, index == -1 ? INT64_MAX : index + 1).squeeze(axis);
    } else {
      const int64_t step = steps[entry];
      const Size end = call.flag("offset") ? ends[entry] + begins[entry] : ends[entry];
      x = x.slice(axis++, has("begin_mask", entry) ? (step > 0 ? 0 : -1) : begins[entry],
                  has("end_mask", entry) ? (step > 0 ? INT64_MAX : INT64_MIN) : end, step);
    }
  }
  return {x};
}

Term padded(Call& call, PadMode mode, long double value) {
  const Sizes amounts = call.sizes_in(1);
  expect(amounts.size() % 2 == 0, "padding", "pairs", amounts);
  return call[0].pad(amounts, mode, value);
}

Terms pad_with_value(Call& call) {
  return {padded(call, PadMode::constant, call.stored(2).present() ? call.scalar(2) : 0)};
}

Terms mirror_pad(Call& call) {
  return {padded(call, call.flag("mode") ? PadMode::symmetric : PadMode::reflect, 0)};
}

// A map with one spatial axis is given a second.
template <class Options>
Terms move_blocks(Call& call) {
  std::vector<int64_t> block = call.integers(1);
  Padding margins = pairs_of(call, 2);
  const bool flat = call.stored(0).rank() == 3;
  block.resize(2, 1);
  margins.resize(2);
  const Term moved = (flat ? call[0].unsqueeze(2) : call[0])
                         .apply(Options{{block[0], block[1]}, margins, Layout::nhwc});
  return {flat ? moved.squeeze(2) : moved};
}

template <class Options>
Terms move_depth(Call& call) {
  return {call[0].apply(Options{.block = call.integer("block_size"), .layout = Layout::nhwc})};
}

Terms range_of(Call& call) {
  if (is_integer(call[0].type())) {
    Sizes numbers;
    for (size_t i = 0; i < 3; ++i) {
      for (const Size number : call.sizes_in(i)) numbers.push_back(number);
    }
    return {ops::range_of(call, call[0], call[2], numbers)};
  }
  Range op{call.scalar(0), call.scalar(1), call.scalar(2), call[0].type()};
  if (op.type == DataType::f32) {
    // LiteRT counts in f32, where 1 / 0.02 is 50.
    const float length = static_cast<float>(op.end) - static_cast<float>(op.start);
    op.end = op.start + (std::ceil(length / static_cast<float>(op.step)) - 0.5) * op.step;
  }
  return {call.make(op)};
}

Terms shape_of(Call& call) { return {Term(call, call.literal(call.stored(0).sizes()))}; }

Terms broadcast_shapes(Call& call) {
  const auto shaped = [&](size_t index) {
    return call.make(Fill{}).broadcast(call.sizes_in(index));
  };
  const Sizes both = broadcast_sizes(shaped(0).sizes(), shaped(1).sizes());
  // That refuses shapes which do not fit.
  for (const size_t index : {0, 1}) shaped(index).broadcast(both);
  return {Term(call, call.literal(both))};
}

Terms transpose_axes(Call& call) { return {call[0].transpose(Dims(call.integers(1)))}; }
Terms tile_axes(Call& call) { return {call[0].tile(call.sizes_in(1))}; }
Terms reverse_axes(Call& call) { return {call[0].apply(Reverse{Dims(call.integers(1))})}; }
Terms expand_dims(Call& call) { return {call[0].unsqueeze(call.axis(1))}; }
Terms zeros_like(Call& call) { return {call.make(Fill{}).broadcast(call.stored(0).sizes())}; }
Terms fill_shape(Call& call) { return {call[1].broadcast(call.sizes_in(0))}; }
Terms broadcast_to(Call& call) { return {call[0].broadcast(call.sizes_in(1))}; }
Terms rank_of(Call& call) { return {Term(call, Tensor::scalar(call.stored(0).rank()))}; }
// Its input was made dense as it was read.
Terms densify(Call& call) { return {call.stored(0)}; }

}  // namespace

Converters movement_converters() {
  const Field axis{"axis", Field::integer};
  const Field block_size{"block_size", Field::integer};
  const std::vector<Field> masks = {
      {"begin_mask", Field::integer},       {"end_mask", Field::integer},
      {"ellipsis_mask", Field::integer},    {"new_axis_mask", Field::integer},
      {"shrink_axis_mask", Field::integer}, {"offset", Field::byte}};
  return {
      {"BATCH_TO_SPACE_ND", move_blocks<BatchToSpace>, Copies::first},
      {"BROADCAST_ARGS", broadcast_shapes},
      {"BROADCAST_TO", broadcast_to, Copies::first},
      {"CONCATENATION", concatenation, Copies::none, {axis, fused_activation}, Trait::linear},
      {"DENSIFY", densify},
      {"DEPTH_TO_SPACE", move_depth<DepthToSpace>, Copies::first, {block_size}},
      {"EXPAND_DIMS", expand_dims, Copies::first},
      {"FILL", fill_shape, Copies::second},
      {"MIRROR_PAD", mirror_pad, Copies::first, {{"mode", Field::byte}}},
      {"PACK", pack, Copies::all, {{"values_count", Field::unread}, axis}},
      {"PAD", pad_with_value, Copies::first},
      {"PADV2", pad_with_value, Copies::first},
      {"RANGE", range_of},
      {"RANK", rank_of},
      {"RESHAPE", reshape_as_given, Copies::first, {{"new_shape", Field::list}}},
      {"REVERSE_V2", reverse_axes, Copies::first},
      {"SHAPE", shape_of, Copies::none, {}, Trait::linear},
      {"SLICE", slice_by_sizes, Copies::first},
      {"SPACE_TO_BATCH_ND", move_blocks<SpaceToBatch>, Copies::first},
      {"SPACE_TO_DEPTH", move_depth<SpaceToDepth>, Copies::first, {block_size}},
      {"SPLIT", split_evenly, Copies::second},
      {"SPLIT_V", split_by_sizes, Copies::first},
      {"SQUEEZE", squeeze, Copies::first, {{"squeeze_dims", Field::list}}},
      {"STRIDED_SLICE", strided_slice, Copies::first, masks},
      {"TILE", tile_axes, Copies::first},
      {"TRANSPOSE", transpose_axes, Copies::first},
      {"UNPACK", unpack, Copies::first, {{"num", Field::unread}, axis}},
      {"ZEROS_LIKE", zeros_like},
  };
}

}  // namespace foveal::tflite
