#include "ops/movement.hpp"

#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

// The first index and the count of a slice along one axis. N is a number or a Size.
template <class N>
std::pair<N, N> slice_range(N start, N end, int64_t step, N size) {
  const int64_t lowest = step > 0 ? 0 : -1;
  const auto bound = [&](N index) -> N {
    return std::clamp<N>(index < 0 ? index + size : index, lowest, size + lowest);
  };
  const N first = bound(start);
  const N length = std::max<N>((bound(end) - first) * (step > 0 ? 1 : -1), 0);
  if (std::abs(step) == 1 || length == 0) return {first, length};
  return {first, (length - 1) / std::abs(step) + 1};
}

int64_t step_of(const Slice& op, int i) {
  return op.steps.empty() ? 1 : std::max(op.steps[i], -INT64_MAX);
}

int axis_of(const Slice& op, int i, int rank) {
  return resolve_axis(op.axes.empty() ? i : op.axes[i], rank, "axes");
}

// Lays a reshape's output out so that copying into it moves the input's innermost axis the least.
// After a channel shuffle, for one, the channels are still last.
TensorInfo reshape_output(const TensorInfo& x, const Shape& shape) {
  TensorInfo output(x.type, shape, x.quantization);
  if (x.elements() == 0) return output;
  // Each output axis ranks by the least stride among the input axes that it overlaps.
  Strides nearest = Strides::filled(shape.size(), INT64_MAX);
  const Strides dense = x.dense().strides;
  for (int to = 0; to < shape.size(); ++to) {
    for (int from = 0; from < x.rank(); ++from) {
      const bool overlap = dense[from] < output.strides[to] * shape[to] &&
                           output.strides[to] < dense[from] * x.shape[from];
      if (overlap && x.shape[from] > 1) {
        nearest[to] = std::min(nearest[to], std::abs(x.strides[from]));
      }
    }
  }
  TensorInfo ranked = output;
  ranked.strides = nearest;
  const TensorInfo ordered = ordered_like(ranked, output);
  return reshaped_strides(ordered, x.shape) ? ordered : output;
}

Outputs infer_reshape(const Reshape& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect_per_tensor(x, "x");
  Shape shape = op.shape;
  if (int64_t* open = std::find(shape.begin(), shape.end(), -1); open != shape.end()) {
    *open = 1;
    if (shape.product() > 0) *open = x.elements() / shape.product();
  }
  if (std::any_of(shape.begin(), shape.end(), [](int64_t size) { return size < 0; }) ||
      shape.product() != x.elements()) {
    invalid("shape: expected one that holds the {} elements of {}, got {}", x.elements(), x,
            op.shape);
  }
  return {reshape_output(x, shape)};
}

std::optional<View> view_reshape(const Reshape& /*op*/, const TensorInfo& x, const Shape& output) {
  const std::optional<Strides> strides = reshaped_strides(x, output);
  return strides ? std::optional(View{*strides}) : std::nullopt;
}

Outputs infer_transpose(const Transpose& op, Inputs inputs) {
  return {permuted(inputs[0], transpose_order(op, inputs[0].rank())).dense()};
}

std::optional<View> view_transpose(const Transpose& op, const TensorInfo& x,
                                   const Shape& /*output*/) {
  return View{permuted(x, transpose_order(op, x.rank())).strides};
}

Outputs infer_slice(const Slice& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect_per_tensor(x, "x");
  const auto ranges = slice_ranges(op, x.shape);
  Shape shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis) shape[axis] = ranges[axis].count;
  return {resized(x, shape)};
}

std::optional<View> view_slice(const Slice& op, const TensorInfo& x, const Shape& output) {
  View view{x.strides};
  if (output.product() == 0) return view;
  const auto ranges = slice_ranges(op, x.shape);
  for (int axis = 0; axis < x.rank(); ++axis) {
    view.offset += ranges[axis].start * x.strides[axis];
    if (output[axis] > 1) view.strides[axis] *= ranges[axis].step;
  }
  return view;
}

Outputs infer_broadcast(const Broadcast& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect_per_tensor(x, "x");
  if (!broadcasts_to(x.shape, op.shape)) {
    invalid("shape: {} does not broadcast to {}", x.shape, op.shape);
  }
  return {{x.type, op.shape, x.quantization}};
}

std::optional<View> view_broadcast(const Broadcast& /*op*/, const TensorInfo& x,
                                   const Shape& output) {
  return View{broadcast_strides(x, output)};
}

Outputs infer_concat(const Concat& op, Inputs inputs) {
  const TensorInfo& first = inputs[0];
  expect_per_tensor(first, "parts");
  const int axis = resolve_axis(op.axis, first.rank());
  Shape shape = first.shape;
  shape[axis] = 0;
  const TensorInfo* largest = &first;
  for (const TensorInfo& part : inputs) {
    expect_type_of(first, part, "parts");
    expect_rank(part, first.rank(), "parts");
    Shape expected = first.shape;
    expected[axis] = part.shape[axis];
    expect_shape(part, expected, "parts");
    shape[axis] = checked_add(shape[axis], part.shape[axis]);
    if (part.elements() > largest->elements()) largest = &part;
  }
  return {resized(*largest, shape)};
}

Outputs infer_gather(const Gather& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  const TensorInfo& indices = inputs[1];
  expect_per_tensor(x, "x");
  expect(indices.type == DataType::i32 || indices.type == DataType::u32 ||
             indices.type == DataType::i64,
         "indices", "i32, u32 or i64", indices);
  expect_plain_number(indices, "indices");
  int axis = resolve_axis(op.axis, x.rank());
  Shape shape = x.shape;
  shape.erase(axis);
  for (const int64_t size : indices.shape) shape.insert(axis++, size);
  return {{x.type, shape, x.quantization}};
}

Outputs infer_scatter(const Scatter& op, Inputs inputs) {
  expect_enum(op.kind, ScatterKind::maximum, "kind");
  if (op.kind != ScatterKind::replace) {
    std::vector<Argument> pair = {inputs[0], inputs[0]};
    infer(Binary{combination_of(op.kind)}, pair);
  }
  expect_type_of(inputs[0], inputs[2], "updates");
  expect_shape(inputs[2], infer_gather({op.axis}, inputs)[0].shape, "updates");
  return {inputs[0].dense()};
}

std::vector<Sizes> reshape_sizes(const Reshape& /*op*/, const SizedNode& node) {
  Sizes sizes = node.options;
  if (const auto open = std::find(sizes.begin(), sizes.end(), -1); open != sizes.end()) {
    *open = 1;
    if (sizes.product() > 0) *open = node.inputs[0].product() / sizes.product();
  }
  expect(sizes.product() == node.inputs[0].product(), "shape", "as many elements", sizes);
  return {sizes};
}

std::vector<Sizes> transpose_sizes(const Transpose& op, const SizedNode& node) {
  const Sizes& x = node.inputs[0];
  Sizes sizes;
  for (const int64_t axis : transpose_order(op, x.rank())) {
    sizes.push_back(x[resolve_axis(axis, x.rank())]);
  }
  return {sizes};
}

std::vector<Sizes> slice_sizes(const Slice& op, const SizedNode& node) {
  Sizes sizes = node.inputs[0];
  const int count = op.starts.size();
  for (int i = 0; i < count; ++i) {
    Size& size = sizes[axis_of(op, i, sizes.rank())];
    size = slice_range(node.options[i], node.options[count + i], step_of(op, i), size).second;
  }
  return {sizes};
}

std::vector<Sizes> sizes_as_given(const Op& /*op*/, const SizedNode& node) {
  return {node.options};
}

std::vector<Sizes> concat_sizes(const Concat& op, const SizedNode& node) {
  Sizes sizes = node.inputs[0];
  const int axis = resolve_axis(op.axis, sizes.rank());
  for (const Sizes& part : node.inputs.subspan(1)) {
    expect(part.without(axis) == sizes.without(axis), "parts", "shapes that fit", part);
    sizes[axis] = sizes[axis] + part[axis];
  }
  return {sizes};
}

std::vector<Sizes> gather_sizes(const Gather& op, const SizedNode& node) {
  const int axis = resolve_axis(op.axis, node.inputs[0].rank());
  Sizes sizes = node.inputs[0].without(axis);
  sizes.insert(sizes.begin() + axis, node.inputs[1].begin(), node.inputs[1].end());
  return {sizes};
}

}  // namespace

BinaryKind combination_of(ScatterKind kind) {
  using enum BinaryKind;
  return std::array{add, subtract, multiply, minimum, maximum}.at(static_cast<size_t>(kind) - 1);
}

std::array<SliceRange, max_rank> slice_ranges(const Slice& op, const Shape& shape) {
  const int count = op.starts.size();
  expect(op.ends.size() == count, "ends", "one per start", op.ends);
  expect(op.axes.empty() || op.axes.size() == count, "axes", "one per start", op.axes);
  expect(op.steps.empty() || op.steps.size() == count, "steps", "one per start", op.steps);
  axis_mask(op.axes, shape.size());
  std::array<SliceRange, max_rank> ranges;
  for (int axis = 0; axis < shape.size(); ++axis) ranges[axis].count = shape[axis];
  for (int i = 0; i < count; ++i) {
    const int axis = axis_of(op, i, shape.size());
    const int64_t step = step_of(op, i);
    expect(step != 0, "steps", "no 0", op.steps);
    const auto [start, length] = slice_range(op.starts[i], op.ends[i], step, shape[axis]);
    ranges[axis] = {start, step, length};
  }
  return ranges;
}

Dims transpose_order(const Transpose& op, int rank) {
  if (!op.order.empty()) return op.order;
  Dims order = identity_order(rank);
  std::reverse(order.begin(), order.end());
  return order;
}

void refuse_index(int64_t index, int64_t size) {
  invalid("indices: {} is out of range for an axis of size {}", index, size);
}

Definitions movement_ops() {
  return {
      {.options = described<Reshape>,
       .inputs = {"x"},
       .infer = typed<infer_reshape>,
       .view = typed<view_reshape>,
       .sizes = typed<reshape_sizes>,
       .size_options = size_options<Reshape, &Reshape::shape>(),
       .elements = Elements::moved},
      {.options = described<Transpose>,
       .inputs = {"x"},
       .infer = typed<infer_transpose>,
       .view = typed<view_transpose>,
       .sizes = typed<transpose_sizes>,
       .elements = Elements::moved},
      {.options = described<Slice>,
       .inputs = {"x"},
       .infer = typed<infer_slice>,
       .view = typed<view_slice>,
       .sizes = typed<slice_sizes>,
       .size_options = size_options<Slice, &Slice::starts, &Slice::ends>(),
       .elements = Elements::moved},
      {.options = described<Broadcast>,
       .inputs = {"x"},
       .infer = typed<infer_broadcast>,
       .view = typed<view_broadcast>,
       .sizes = sizes_as_given,
       .size_options = size_options<Broadcast, &Broadcast::shape>(),
       .elements = Elements::moved},
      {.options = described<Concat>,
       .inputs = {"parts*"},
       .infer = typed<infer_concat>,
       .sizes = typed<concat_sizes>,
       .elements = Elements::moved},
      {.options = described<Gather>,
       .inputs = {"x", "indices"},
       .infer = typed<infer_gather>,
       .sizes = typed<gather_sizes>,
       .elements = Elements::moved},
      {.options = described<Scatter>,
       .inputs = {"x", "indices", "updates"},
       .infer = typed<infer_scatter>,
       .sizes = sizes_of_first},
  };
}

}  // namespace foveal::ops
