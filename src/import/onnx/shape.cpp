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
  if (std::any_of(parts.begin(), parts.end(),
                  [](const Term& part) { return part.shape() != Shape{0}; })) {
    std::erase_if(parts, [](const Term& part) { return part.shape() == Shape{0}; });
  }
  return {ops::join_along(call.axis("axis"), parts)};
}

Terms flatten(Call& call) { return {call[0].apply(Flatten{call.axis("axis", 1)})}; }
Terms transpose(Call& call) { return {call[0].apply(Transpose{call.dims("perm")})}; }
Terms tile(Call& call) {
  if (call[2].present()) unsupported("Tile with an axis, as before opset 6, is not supported");
  return {call[0].apply(Tile{Dims(call.integers(1))})};
}
Terms expand(Call& call) {
  return {call[0].broadcast(broadcast_shapes(call[0].shape(), Shape(call.integers(1))))};
}
Terms size(Call& call) { return {call.term(Tensor::scalar(call[0].info().elements()))}; }

Terms range(Call& call) {
  return {call.make(Range{call.scalar(0), call.scalar(1), call.scalar(2), call[0].type()})};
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
  return {call.term(call.attribute("value").tensor)};
}

Terms constant_of_shape(Call& call) {
  const Tensor value = call.has("value") ? call.attribute("value").tensor : Tensor::scalar(0.0f);
  return {call.term(value).reshape({}).broadcast(Shape(call.integers(0)))};
}

Terms shape(Call& call) {
  const Shape sizes = call[0].shape();
  return {call.term(vector_of<int64_t>({sizes.begin(), sizes.end()}))
              .slice(0, call.integer("start", 0), call.integer("end", max_rank))};
}

Terms reshape(Call& call) {
  Shape sizes(call.integers("shape", 1));
  for (int axis = 0; axis < sizes.size() && !call.flag("allowzero"); ++axis) {
    if (sizes[axis] == 0) sizes[axis] = call[0].size(axis);
  }
  return {call[0].reshape(sizes)};
}

Terms squeeze(Call& call) {
  const Dims axes(call.integers("axes", 1));
  Shape sizes = call[0].shape();
  const auto listed = ops::axis_mask(axes, sizes.size());
  for (int axis = sizes.size() - 1; axis >= 0; --axis) {
    if (listed[axis] && sizes[axis] != 1 && !axes.empty()) {
      invalid("cannot remove axis {} of {}, whose size is not 1", axis, call[0].info());
    }
    if (listed[axis] && sizes[axis] == 1) sizes.erase(axis);
  }
  return {call[0].reshape(sizes)};
}

Terms unsqueeze(Call& call) {
  const Dims axes(call.integers("axes", 1));
  Shape sizes = call[0].shape();
  const int rank = Shape::filled(sizes.size() + axes.size(), 0).size();
  const auto listed = ops::axis_mask(axes, rank);
  for (int axis = 0; axis < rank && !axes.empty(); ++axis) {
    if (listed[axis]) sizes.insert(axis, 1);
  }
  return {call[0].reshape(sizes)};
}

Terms slice(Call& call) {
  Slice op{Dims(call.integers("starts", 1)), Dims(call.integers("ends", 2)),
           Dims(call.integers("axes", 3)), Dims(call.integers(4))};
  // Going backwards, a start before the first element is that element. In NumPy it is none.
  for (int i = 0; i < std::min(op.starts.size(), op.steps.size()); ++i) {
    const int64_t size = call[0].size(i < op.axes.size() ? op.axes[i] : i);
    if (op.steps[i] < 0) op.starts[i] = std::max(op.starts[i], -size);
  }
  return {call[0].apply(op)};
}

Terms split(Call& call) {
  Split op{call.axis("axis", 0), call.integers("split", 1)};
  if (op.sizes.empty()) op.parts = call.integer("num_outputs", call.output_count());
  return call[0].apply_all(op);
}

Terms pad(Call& call) {
  const std::vector<int64_t> amounts = call.integers("pads", 1);
  const int rank = call[0].rank();
  const Dims axes = call[3].present() ? Dims(call.integers(3)) : identity_order(rank);
  expect(std::ssize(amounts) == 2 * int64_t{axes.size()}, "number of pads", 2 * axes.size(),
         amounts.size());
  Pad op{
      Padding(rank),
      call.choice<PadMode>("mode", {{"constant", PadMode::constant},
                                    {"reflect", PadMode::reflect},
                                    {"edge", PadMode::edge},
                                    {"wrap", PadMode::wrap}}),
      call[2].present() && call[2].info().elements() > 0 ? call.scalar(2) : call.real("value", 0)};
  // ONNX crops before it pads.
  Term x = call[0];
  for (int i = 0; i < axes.size(); ++i) {
    const int axis = resolve_axis(axes[i], rank, "axes");
    auto& [before, after] = op.padding[axis] = {amounts[i], amounts[i + axes.size()]};
    if (op.mode == PadMode::constant) continue;
    const int64_t size = x.size(axis);
    x = x.slice(axis, -std::clamp<int64_t>(before, -size, 0),
                size + std::clamp<int64_t>(after, -size, 0));
    op.padding[axis] = {std::max<int64_t>(before, 0), std::max<int64_t>(after, 0)};
  }
  return {op.padding == Padding(rank) ? x : x.apply(op)};
}

Terms center_crop_pad(Call& call) {
  const Shape wanted(call.integers(1));
  const Dims axes = call.has("axes") ? call.dims("axes") : identity_order(call[0].rank());
  expect(wanted.size() == axes.size(), "shape", "a size per axis", wanted);
  Pad op{Padding(call[0].rank())};
  for (int i = 0; i < axes.size(); ++i) {
    const int64_t growth = checked_add(wanted[i], -call[0].size(axes[i]));
    op.padding[resolve_axis(axes[i], call[0].rank())] = {growth / 2, growth - growth / 2};
  }
  return {call[0].apply(op)};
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
      {"Constant", constant, "value value_float value_floats value_int value_ints"},
      {"ConstantOfShape", constant_of_shape, "value"},
      {"DepthToSpace", move_blocks<DepthToSpace>, "blocksize mode"},
      {"Expand", expand},
      {"Flatten", flatten, "axis"},
      {"Pad", pad, "mode pads value"},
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
