#include <cmath>

#include "core/strides.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "foveal/ops/selection.hpp"
#include "import/onnx/call.hpp"
#include "import/onnx/tensors.hpp"

namespace foveal::onnx {

namespace {

// 0, 1, 2 and so on along one of `rank` axes.
Term positions(Call& call, Size count, int axis = 0, int rank = 1) {
  Sizes shape = Shape::filled(rank, 1);
  shape[axis] = count;
  return ops::positions(call, count).reshape(shape);
}

// Each index times `stride`. Looking it up checks its range, and counts a negative one from the
// end.
Term offsets(Call& call, const Term& indices, Size size, Size stride) {
  const Term all = positions(call, size);
  return (all * all.like(stride)).apply(Gather{}, {indices});
}

// x as a list, and the entries of it that the indices mean.
struct Flat {
  Term list;
  Term indices;
};

Flat flatten_elements(Call& call) {
  const Sizes x = call[0].sizes();
  const auto stride_of = [&](int axis) { return x.slice(axis + 1, x.rank()).product(); };
  const Term indices = call[1];
  const int axis = resolve_axis(call.axis("axis", 0), x.rank());
  expect(indices.rank() == x.rank(), "indices", "as many axes as the data", indices.example());
  Term flat = offsets(call, indices, x[axis], stride_of(axis));
  for (int other = 0; other < x.rank(); ++other) {
    if (other != axis) {
      flat = flat + offsets(call, positions(call, indices.size(other), other, x.rank()), x[other],
                            stride_of(other));
    }
  }
  return {call[0].reshape({x.product()}), flat};
}

Flat flatten_leading_axes(Call& call) {
  const Sizes shape = call[0].sizes();
  const Term indices = call[1];
  const int batch = call.axis("batch_dims", 0);
  if (batch < 0 || batch >= indices.rank() || indices.size(-1) < 1 ||
      indices.size(-1) > shape.rank() - batch) {
    invalid("indices: {} does not index {}", indices.example(), call[0].example());
  }
  const auto depth = static_cast<int>(batch + indices.pinned_size(-1));
  if (depth == 1) return {call[0], indices.squeeze(-1)};
  Term flat;
  for (int axis = 0; axis < depth; ++axis) {
    const Term index = axis < batch ? positions(call, indices.size(axis), axis, indices.rank() - 1)
                                    : indices.slice(-1, axis - batch, axis - batch + 1).squeeze(-1);
    const Term offset = offsets(call, index, shape[axis], shape.slice(axis + 1, depth).product());
    flat = flat.present() ? flat + offset : offset;
  }
  const Sizes list = shape.slice(depth, shape.rank()).with(0, shape.slice(0, depth).product());
  return {call[0].reshape(list), flat};
}

Terms gather_from(const Flat& flat) { return {flat.list.apply(Gather{}, {flat.indices})}; }

Terms scatter_into(const Flat& flat, const Call& call) {
  using enum ScatterKind;
  const auto kind = call.choice<ScatterKind>(
      "reduction",
      {{"none", replace}, {"add", add}, {"mul", multiply}, {"min", minimum}, {"max", maximum}});
  return {flat.list.apply(Scatter{0, kind}, {flat.indices, call[2]}).reshape(call[0].sizes())};
}

Terms gather(Call& call) { return {call[0].apply(Gather{call.axis("axis", 0)}, {call[1]})}; }
Terms gather_elements(Call& call) { return gather_from(flatten_elements(call)); }
Terms gather_nd(Call& call) { return gather_from(flatten_leading_axes(call)); }
Terms scatter_elements(Call& call) { return scatter_into(flatten_elements(call), call); }
Terms scatter_nd(Call& call) { return scatter_into(flatten_leading_axes(call), call); }

Terms compress(Call& call) {
  const Term x = call.has("axis") ? call[0] : call[0].reshape({call[0].elements()});
  const int axis = call.axis("axis", 0);
  const Terms kept =
      call[1].reshape({call[1].elements()}).slice(0, 0, x.size(axis)).apply_all(NonZero{});
  return {x.apply(Gather{axis}, {kept[0].squeeze(1)}), kept[1]};
}

// Column minus row, for each element of x's matrices.
Term diagonals(Call& call) {
  return positions(call, call[0].size(-1), 1, 2) - positions(call, call[0].size(-2), 0, 2);
}

Terms eye_like(Call& call) {
  const DataType type =
      call.has("dtype") ? required_data_type(call.integer("dtype")) : call[0].type();
  return {diagonals(call)
              .apply(BinaryKind::equal, call.term(Tensor::scalar(call.integer("k", 0))))
              .cast(type)};
}

Terms triangle(Call& call) {
  const Term k = call[1].present() ? call[1].reshape({}) : call.term(Tensor::scalar<int64_t>(0));
  const Term kept = diagonals(call).apply(
      call.flag("upper", true) ? BinaryKind::greater_equal : BinaryKind::less_equal, k);
  return {kept.apply(Select{}, {call[0], call[0].like(0)})};
}

Terms one_hot(Call& call) {
  const double depth = std::trunc(static_cast<double>(call.scalar(1)));
  expect(depth >= 0 && depth <= INT32_MAX, "depth", "0 to 2^31 - 1", depth);
  const Term indices = call[0].cast(DataType::i64).unsqueeze(call.axis("axis", -1));
  const Term classes =
      positions(call, static_cast<int64_t>(depth),
                resolve_axis(call.axis("axis", -1), indices.rank()), indices.rank());
  const Term hot =
      indices.apply(BinaryKind::equal, classes)
          .apply(BinaryKind::bitwise_or, indices.apply(BinaryKind::equal, classes + -depth));
  return {hot.apply(Select{}, {call[2].slice(0, 1, 2), call[2].slice(0, 0, 1)})};
}

Terms hardmax(Call& call) {
  // Before opset 13, all axes from `axis` on count as one.
  const bool flat = call.opset() < 13;
  const Term x = flat ? call[0].apply(Flatten{call.axis("axis", 1)}) : call[0];
  const int axis = flat ? 1 : resolve_axis(call.axis("axis", -1), x.rank());
  const Term hot = x.reduce(ReduceKind::arg_max, {axis})
                       .apply(BinaryKind::equal, positions(call, x.size(axis), axis, x.rank()));
  return {hot.cast(x.type()).reshape(call[0].sizes())};
}

}  // namespace

Converters indexing_converters() {
  return {
      {"Compress", compress, "axis"},
      {"EyeLike", eye_like, "dtype k"},
      {"Gather", gather, "axis"},
      {"GatherElements", gather_elements, "axis"},
      {"GatherND", gather_nd, "batch_dims"},
      {"Hardmax", hardmax, "axis"},
      {"OneHot", one_hot, "axis"},
      {"Scatter", scatter_elements, "axis"},
      {"ScatterElements", scatter_elements, "axis reduction"},
      {"ScatterND", scatter_nd, "reduction"},
      {"Trilu", triangle, "upper"},
  };
}

}  // namespace foveal::onnx
