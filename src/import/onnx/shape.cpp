#include "foveal/ops/movement.hpp"
#include "foveal/ops/pad.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "import/onnx/call.hpp"
#include "ops/checks.hpp"

namespace foveal::onnx {

namespace {

Terms concat(Call& call) {
  // PyTorch exports empty vectors among parts of any rank.
  Terms parts = call.inputs();
  int rank = 0;
  for (const Term& part : parts) rank = std::max(rank, part.rank());
  const auto is_empty_vector = [&](const Term& part) {
    return part.rank() == 1 && (rank > 1 ? part.size(0) == 0 : part.size(0).is(0));
  };
  if (!std::all_of(parts.begin(), parts.end(), is_empty_vector)) {
    std::erase_if(parts, is_empty_vector);
  }
  return {ops::join_along(call.opset() < 4 ? call.axis("axis", 1) : call.axis("axis"), parts)};
}

Terms flatten(Call& call) { return {call[0].apply(Flatten{call.axis("axis", 1)})}; }
Terms transpose(Call& call) { return {call[0].apply(Transpose{call.dims("perm")})}; }
Terms tile(Call& call) {
  if (!call[2].present()) return {call[0].tile(call.sizes_in(1))};
  // Before opset 6, it repeats along one axis.
  const Sizes count = call.sizes_in(1);
  const std::vector<int64_t> axis = call.integers(2);
  expect(count.size() == 1 && axis.size() == 1, "tiles and axis", "one value each", count);
  Sizes repeats(call[0].rank(), 1);
  repeats[resolve_axis(axis[0], call[0].rank())] = count[0];
  return {call[0].tile(repeats)};
}
Terms expand(Call& call) {
  return {call[0].broadcast(broadcast_sizes(call[0].sizes(), call.sizes_in(1)))};
}
Terms size(Call& call) { return {call.term(Sizes{call[0].elements()}).reshape({})}; }

Terms range(Call& call) {
  if (call.is_constant(0) && call.is_constant(1) && call.is_constant(2)) {
    return {call.make(Range{call.scalar(0), call.scalar(1), call.scalar(2), call[0].type()})};
  }
  Sizes numbers;
  for (size_t i = 0; i < 3; ++i) {
    for (const Size number : is_float(call[0].type()) ? call.reals_in(i) : call.sizes_in(i)) {
      numbers.push_back(number);
    }
  }
  return {ops::range_of(call, call[0], call[2], numbers)};
}

template <class T>
Tensor vector_of(const std::vector<T>& values) {
  return Tensor::from(values, {std::ssize(values)});
}

Terms constant(Call& call) {
  if (call.has("value_float")) return {call.term(Tensor::scalar(call.real("value_float", 0)))};
  if (call.has("value_floats")) {
    return {call.term(vector_of(call.attribute("value_floats").floats))};
  }
  if (call.has("value_int")) return {call.term(Tensor::scalar(call.integer("value_int")))};
  if (call.has("value_ints")) return {call.term(vector_of(call.integers("value_ints")))};
  return {call.term(call.attribute(call.has("sparse_value") ? "sparse_value" : "value").tensor)};
}

Terms constant_of_shape(Call& call) {
  const Tensor value = call.has("value") ? call.attribute("value").tensor : Tensor::scalar(0.0f);
  return {call.term(value).reshape({}).broadcast(call.sizes_in(0))};
}

Terms shape(Call& call) {
  return {
      call.term(call[0].sizes()).slice(0, call.integer("start", 0), call.integer("end", max_rank))};
}

Terms reshape(Call& call) {
  Sizes sizes = call.sizes_in("shape", 1);
  for (int axis = 0; axis < sizes.rank() && !call.flag("allowzero"); ++axis) {
    if (sizes[axis] == 0) sizes[axis] = call[0].size(axis);
  }
  return {call[0].reshape(sizes)};
}

Terms squeeze(Call& call) {
  const Dims axes(call.integers("axes", 1));
  Sizes sizes = call[0].sizes();
  const auto listed = ops::axis_mask(axes, sizes.rank());
  for (int axis = sizes.rank() - 1; axis >= 0; --axis) {
    if (listed[axis] && sizes[axis] != 1 && !axes.empty()) {
      invalid("cannot remove axis {} of {}, whose size is not 1", axis, call[0].example());
    }
    if (listed[axis] && sizes[axis] == 1) sizes = sizes.without(axis);
  }
  return {call[0].reshape(sizes)};
}

Terms unsqueeze(Call& call) {
  const Dims axes(call.integers("axes", 1));
  Sizes sizes = call[0].sizes();
  const int rank = Shape::filled(sizes.rank() + axes.size(), 0).size();
  const auto listed = ops::axis_mask(axes, rank);
  for (int axis = 0; axis < rank && !axes.empty(); ++axis) {
    if (listed[axis]) sizes = sizes.with(axis, 1);
  }
  return {call[0].reshape(sizes)};
}

Terms slice(Call& call) {
  Sizes bounds = call.sizes_in("starts", 1);
  const Sizes ends = call.sizes_in("ends", 2);
  const Slice op{Dims::filled(bounds.rank(), 0), Dims::filled(ends.rank(), 0),
                 Dims(call.integers("axes", 3)), Dims(call.integers(4))};
  // Going backwards, a start before the first element is that element. In NumPy it is none.
  for (int i = 0; i < std::min(bounds.rank(), op.steps.size()); ++i) {
    const Size size = call[0].size(i < op.axes.size() ? op.axes[i] : i);
    if (op.steps[i] < 0) bounds[i] = std::max(bounds[i], -size);
  }
  bounds.insert(bounds.end(), ends.begin(), ends.end());
  return {call[0].apply(op, {}, bounds)};
}

Terms split(Call& call) {
  const int axis = call.axis("axis", 0);
  const Sizes lengths = call.sizes_in("split", 1);
  if (!lengths.empty()) return call[0].split(axis, lengths);
  return call[0].apply_all(
      Split{.axis = axis, .parts = call.integer("num_outputs", call.output_count())});
}

Terms pad(Call& call) {
  const Sizes listed = call.sizes_in(call.has("paddings") ? "paddings" : "pads", 1);
  const int rank = call[0].rank();
  const Dims axes = call[3].present() ? Dims(call.integers(3)) : identity_order(rank);
  expect(listed.rank() == 2 * axes.size(), "number of pads", 2 * axes.size(), listed.size());
  const auto mode = call.choice<PadMode>("mode", {{"constant", PadMode::constant},
                                                  {"reflect", PadMode::reflect},
                                                  {"edge", PadMode::edge},
                                                  {"wrap", PadMode::wrap}});
  const long double value =
      call[2].present() && call[2].elements() > 0 ? call.scalar(2) : call.real("value", 0);
  Sizes amounts(2 * size_t(rank));
  Term x = call[0];
  for (int i = 0; i < axes.size(); ++i) {
    const size_t axis = resolve_axis(axes[i], rank, "axes");
    Size& before = amounts[2 * axis] = listed[i];
    Size& after = amounts[2 * axis + 1] = listed[i + axes.size()];
    if (mode == PadMode::constant || (before >= 0 && after >= 0)) continue;
    // ONNX crops before it pads.
    const Size size = x.size(axes[i]);
    x = x.slice(axes[i], -std::clamp<Size>(before, -size, 0),
                size + std::clamp<Size>(after, -size, 0));
    before = std::max<Size>(before, 0);
    after = std::max<Size>(after, 0);
  }
  return {x.pad(amounts, mode, value)};
}

Terms center_crop_pad(Call& call) {
  const Shape wanted(call.integers(1));
  const Dims axes = call.has("axes") ? call.dims("axes") : identity_order(call[0].rank());
  expect(wanted.size() == axes.size(), "shape", "a size per axis", wanted);
  Sizes amounts(2 * size_t(call[0].rank()));
  for (int i = 0; i < axes.size(); ++i) {
    const size_t axis = resolve_axis(axes[i], call[0].rank());
    const Size growth = wanted[i] - call[0].size(axes[i]);
    amounts[2 * axis] = growth / 2;
    amounts[2 * axis + 1] = growth - growth / 2;
  }
  return {call[0].pad(amounts)};
}

template <class Op>
Terms move_blocks(Call& call) {
  return {
      call[0].apply(Op{call.integer("blocksize"),
                       call.choice<BlockOrder>("mode", {{"DCR", BlockOrder::pixels_first},
                                                        {"CRD", BlockOrder::channels_first}})})};
}

}  // namespace

Converters shape_converters() {
  return {
      {"CenterCropPad", center_crop_pad, "axes"},
      {"Concat", concat, "axis"},
      {"Constant", constant, "sparse_value value value_float value_floats value_int value_ints"},
      {"ConstantOfShape", constant_of_shape, "value"},
      {"DepthToSpace", move_blocks<DepthToSpace>, "blocksize mode"},
      {"Expand", expand},
      {"Flatten", flatten, "axis"},
      {"Pad", pad, "mode paddings pads value"},
      {"Range", range, "stash_type"},
      {"Reshape", reshape, "allowzero shape"},
      {"Shape", shape, "end start"},
      {"Size", size},
      {"Slice", slice, "axes ends starts"},
      {"SpaceToDepth", move_blocks<SpaceToDepth>, "blocksize mode"},
      {"Split", split, "axis num_outputs split"},
      {"Squeeze", squeeze, "axes"},
      {"Tile", tile},
      {"Transpose", transpose, "perm"},
      {"Unsqueeze", unsqueeze, "axes"},
  };
}

}  // namespace foveal::onnx
