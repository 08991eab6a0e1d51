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
  return {call.activated(ops::join_along(call.integer(0), call.all_inputs()), 1)};
}

Terms pack(Call& call) {
  Terms parts = call.all_inputs();
  for (Term& part : parts) part = part.unsqueeze(call.integer(1));
  return {ops::join_along(call.integer(1), parts)};
}

Terms unpack(Call& call) { return call[0].apply_all(Unstack{call.integer(1)}); }

Terms split_evenly(Call& call) {
  return call[1].apply_all(
      Split{.axis = call.axis(0), .parts = static_cast<int64_t>(call.output_count())});
}

Terms split_by_sizes(Call& call) {
  std::vector<int64_t> sizes = call.integers(1);
  int64_t rest = call.stored(0).size(call.axis(2));
  for (const int64_t size : sizes) rest = checked_add(rest, -std::max<int64_t>(size, 0));
  std::replace(sizes.begin(), sizes.end(), int64_t{-1}, rest);
  return call[0].apply_all(Split{call.axis(2), sizes});
}

Terms reshape_as_given(Call& call) {
  const bool has_input = call.stored(1).present() && call.stored(1).rank() == 1;
  // Old files write a scalar's shape as [0].
  return {call[0].reshape(has_input                ? Shape(call.integers(1))
                          : call.list() == Dims{0} ? Shape{}
                                                   : call.list())};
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
  Slice op{Dims(call.integers(1)), Dims(call.integers(2))};
  for (int i = 0; i < std::min(op.starts.size(), op.ends.size()); ++i) {
    op.ends[i] = op.ends[i] < 0 ? INT64_MAX : checked_add(op.starts[i], op.ends[i]);
  }
  return {call[0].apply(op)};
}

Terms strided_slice(Call& call) {
  enum : size_t { open_begin, open_end, ellipsis, new_axis, shrink, end_is_offset };
  const Dims begins(call.integers(1));
  const Dims ends(call.integers(2));
  const Dims steps(call.integers(3));
  expect(ends.size() == begins.size() && steps.size() == begins.size(), "ends and strides",
         "one per begin", ends);
  const auto has = [&](size_t mask, int entry) { return (call.integer(mask) >> entry & 1) != 0; };
  Term x = call[0];
  for (int entry = 0, axis = 0; entry < begins.size(); ++entry) {
    if (has(ellipsis, entry)) {
      axis = x.rank();
      for (int later = entry + 1; later < begins.size(); ++later) {
        axis -= has(new_axis, later) ? 0 : 1;
      }
    } else if (has(new_axis, entry)) {
      x = x.unsqueeze(axis++);
    } else if (has(shrink, entry)) {
      const int64_t index = has(open_begin, entry) ? 0 : begins[entry];
      x = x.slice(axis, index, index == -1 ? INT64_MAX : index + 1).squeeze(axis);
    } else {
      const int64_t step = steps[entry];
      const int64_t end =
          call.flag(end_is_offset) ? checked_add(ends[entry], begins[entry]) : ends[entry];
      x = x.slice(axis++, has(open_begin, entry) ? (step > 0 ? 0 : -1) : begins[entry],
                  has(open_end, entry) ? (step > 0 ? INT64_MAX : INT64_MIN) : end, step);
    }
  }
  return {x};
}

// The place of each index in the merged first axes of `sizes`. The lookups check their ranges.
Term merged_index(Call& call, const Terms& indices, const Shape& sizes) {
  Term total;
  for (int axis = 0; axis < std::ssize(indices); ++axis) {
    const auto stride =
        static_cast<double>(sizes.slice(axis + 1, static_cast<int>(indices.size())).product());
    const Term part = (ops::positions(call, sizes[axis]) * stride).apply(Gather{}, {indices[axis]});
    total = total.present() ? total + part : part;
  }
  return total;
}

Term gathered_by(Call& call, const Terms& indices) {
  const Term x = call[0];
  const auto merged = static_cast<int>(indices.size());
  expect(merged > 0 && merged <= x.rank(), "indices", "one to as many as there are axes", merged);
  Shape shape = x.shape().slice(merged, x.rank());
  shape.insert(0, x.shape().slice(0, merged).product());
  return x.reshape(shape).apply(Gather{}, {merged_index(call, indices, x.shape())});
}

Terms gather_nd(Call& call) {
  expect(call[1].size(-1) <= max_rank, "indices", "at most one per axis", call[1].info());
  return {gathered_by(call, call[1].apply_all(Unstack{-1}))};
}

Terms gather_on_axis(Call& call) {
  const Term indices = call[1];
  const int batch_axes = call.integer(1) < 0 ? call.integer(1) + indices.rank() : call.integer(1);
  if (batch_axes == 0) return {call[0].apply(Gather{call.integer(0)}, {indices})};
  if (resolve_axis(call.integer(0), call.stored(0).rank()) != batch_axes ||
      batch_axes > indices.rank()) {
    unsupported("gathering is supported only along the axis that follows the batch's");
  }
  Terms all;
  for (int axis = 0; axis < batch_axes; ++axis) {
    Shape shape = Shape::filled(indices.rank() - axis, 1);
    shape[0] = indices.size(axis);
    all.push_back(
        call.make(Range{0, static_cast<double>(shape[0]), 1, DataType::i64}).reshape(shape));
  }
  all.push_back(indices);
  return {gathered_by(call, all)};
}

Terms pad_with_value(Call& call) {
  return {call[0].apply(
      Pad{.padding = pairs_of(call, 1), .value = call.stored(2).present() ? call.scalar(2) : 0})};
}

Terms mirror_pad(Call& call) {
  return {
      call[0].apply(Pad{pairs_of(call, 1), call.flag(0) ? PadMode::symmetric : PadMode::reflect})};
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
  return {call[0].apply(Options{.block = call.integer(0), .layout = Layout::nhwc})};
}

Terms range_of(Call& call) {
  Range op{call.scalar(0), call.scalar(1), call.scalar(2), call[0].type()};
  if (op.type == DataType::f32) {
    // LiteRT counts in f32, where 1 / 0.02 is 50.
    const float length = static_cast<float>(op.end) - static_cast<float>(op.start);
    op.end = op.start + (std::ceil(length / static_cast<float>(op.step)) - 0.5) * op.step;
  }
  return {call.make(op)};
}

Terms shape_of(Call& call) {
  const Shape shape = call.stored(0).shape();
  return {
      Term(call, Tensor::from(std::vector<int64_t>(shape.begin(), shape.end()), {shape.size()}))};
}

}  // namespace

Converters movement_converters() {
  return {
      {2, concatenation, "ib"},                            // CONCATENATION
      {5, move_depth<DepthToSpace>, "i", Copies::first},   // DEPTH_TO_SPACE
      {22, reshape_as_given, "v", Copies::first},          // RESHAPE
      {26, move_depth<SpaceToDepth>, "i", Copies::first},  // SPACE_TO_DEPTH
      {34, pad_with_value, "", Copies::first},             // PAD
      {36, gather_on_axis, "ii", Copies::first},           // GATHER
      {37, move_blocks<BatchToSpace>, "", Copies::first},  // BATCH_TO_SPACE_ND
      {38, move_blocks<SpaceToBatch>, "", Copies::first},  // SPACE_TO_BATCH_ND
      {43, squeeze, "v", Copies::first},                   // SQUEEZE
      {45, strided_slice, "iiiiib", Copies::first},        // STRIDED_SLICE
      {49, split_evenly, "", Copies::second},              // SPLIT
      {60, pad_with_value, "", Copies::first},             // PADV2
      {65, slice_by_sizes, "", Copies::first},             // SLICE
      {77, shape_of},                                      // SHAPE
      {83, pack, "-i", Copies::all},                       // PACK
      {88, unpack, "-i", Copies::first},                   // UNPACK
      {96, range_of},                                      // RANGE
      {100, mirror_pad, "b", Copies::first},               // MIRROR_PAD
      {102, split_by_sizes, "", Copies::first},            // SPLIT_V
      {107, gather_nd, "", Copies::first},                 // GATHER_ND
      // TRANSPOSE
      {39, [](Call& call) -> Terms { return {call[0].transpose(Dims(call.integers(1)))}; }, "",
       Copies::first},
      // TILE
      {69, [](Call& call) -> Terms { return {call[0].apply(Tile{Dims(call.integers(1))})}; }, "",
       Copies::first},
      // EXPAND_DIMS
      {70, [](Call& call) -> Terms { return {call[0].unsqueeze(call.axis(1))}; }, "",
       Copies::first},
      // ZEROS_LIKE
      {93, [](Call& call) -> Terms { return {call.make(Fill{call.stored(0).shape()})}; }},
      // FILL
      {94, [](Call& call) -> Terms { return {call[1].broadcast(Shape(call.integers(0)))}; }, "",
       Copies::second},
      // REVERSE_V2
      {105, [](Call& call) -> Terms { return {call[0].apply(Reverse{Dims(call.integers(1))})}; },
       "", Copies::first},
      // RANK
      {110,
       [](Call& call) -> Terms { return {Term(call, Tensor::scalar(call.stored(0).rank()))}; }},
      // DENSIFY, whose input was made dense as it was read
      {124, [](Call& call) -> Terms { return {call.stored(0)}; }},
      // BROADCAST_TO
      {130, [](Call& call) -> Terms { return {call[0].broadcast(Shape(call.integers(1)))}; }, "",
       Copies::first},
  };
}

}  // namespace foveal::tflite
