#include <cmath>

#include "core/strides.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "foveal/ops/selection.hpp"
#include "import/onnx/composites.hpp"
#include "import/onnx/tensors.hpp"

namespace foveal::onnx {

namespace {

// x as a list, and the entries of it that the indices mean.
struct Flat {
  Term list;
  Term indices;
};

Flat flatten_elements(Call& call) {
  const int axis = resolve_axis(call.axis("axis", 0), call[0].rank());
  return {flattened(call[0]), element_offsets(call, call[0].sizes(), call[1], axis)};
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
    const Term index = axis < batch
                           ? positions_along(call, indices.size(axis), axis, indices.rank() - 1)
                           : indices.slice(-1, axis - batch, axis - batch + 1).squeeze(-1);
    const Term offset =
        checked_offsets(call, index, shape[axis], shape.slice(axis + 1, depth).product());
    flat = flat.present() ? flat + offset : offset;
  }
  const Sizes list = shape.slice(depth, shape.rank()).with(0, shape.slice(0, depth).product());
  return {call[0].reshape(list), flat};
}

Terms gather_from(const Flat& flat) { return {flat.list.apply(Gather{}, {flat.indices})}; }

// Of each element and its updates. Integers are rounded down.
Term scattered_means(const Flat& flat, const Term& updates) {
  const DataType given = flat.list.type();
  const DataType type = is_float(given)          ? flat.list.widened().type()
                        : given == DataType::u64 ? given
                                                 : DataType::i64;
  const auto summed = [&](const Term& x, const Term& addends) {
    return x.cast(type).apply(Scatter{0, ScatterKind::add}, {flat.indices, addends.cast(type)});
  };
  const auto ones = [](const Term& x) { return x.like(1).broadcast(x.sizes()); };
  const Term sums = summed(flat.list, updates);
  const Term counts = summed(ones(flat.list), ones(updates));
  return ((is_float(type) ? sums : sums - sums.apply(BinaryKind::remainder, counts)) / counts)
      .cast(given);
}

Terms scatter_into(const Flat& flat, const Call& call) {
  using enum ScatterKind;
  if (call.text("reduction", "") == "mean") {
    return {scattered_means(flat, call[2]).reshape(call[0].sizes())};
  }
  const auto kind = call.choice<ScatterKind>(
      "reduction",
      {{"none", replace}, {"add", add}, {"mul", multiply}, {"min", minimum}, {"max", maximum}});
  if (flat.list.type() == DataType::boolean && kind != replace) {
    const Scatter op{0, kind == add || kind == maximum ? maximum : minimum};
    return {flat.list.cast(DataType::u8)
                .apply(op, {flat.indices, call[2].cast(DataType::u8)})
                .cast(DataType::boolean)
                .reshape(call[0].sizes())};
  }
  return {flat.list.apply(Scatter{0, kind}, {flat.indices, call[2]}).reshape(call[0].sizes())};
}

Terms gather(Call& call) {
  const int axis = call.axis("axis", 0);
  // One index that is known, as in x[0], makes a view.
  const std::optional<double> index =
      call[1].rank() == 0 && is_integer(call[1].type()) && call[0].rank() > 1 ? call.known_scalar(1)
                                                                              : std::nullopt;
  if (index && std::abs(*index) <= INT32_MAX) {
    const Size size = call[0].size(axis);
    const Size first = (*index < 0 ? size : Size(0)) + static_cast<int64_t>(*index);
    if (first >= 0 && first < size) return {call[0].slice(axis, first, first + 1).squeeze(axis)};
  }
  return {call[0].apply(Gather{axis}, {call[1]})};
}

Terms gather_elements(Call& call) { return gather_from(flatten_elements(call)); }
Terms gather_nd(Call& call) { return gather_from(flatten_leading_axes(call)); }
Terms scatter_elements(Call& call) { return scatter_into(flatten_elements(call), call); }
Terms scatter_nd(Call& call) { return scatter_into(flatten_leading_axes(call), call); }

Terms tensor_scatter(Call& call) {
  const Sizes cache = call[0].sizes();
  const int axis = resolve_axis(call.axis("axis", -2), cache.rank());
  expect(axis > 0, "axis", "another than the batch's", axis);
  const Size room = cache[axis];
  const Size length = call[1].size(axis);
  expect(length <= room && call[1].sizes() == cache.without(axis).with(axis, length), "update",
         "a part of the cache along the axis", call[1].example());
  Term steps = ops::positions(call, length);
  if (call[2].present()) steps = steps + call[2].cast(DataType::i64).reshape({cache[0], 1, 1});
  if (call.choice<bool>("mode", {{"linear", false}, {"circular", true}})) {
    steps = steps.apply(BinaryKind::remainder, steps.like(room));
  }
  const Sizes lines = {cache[0], cache.slice(1, axis).product(), 1};
  const Size inner = cache.slice(axis + 1, cache.rank()).product();
  const Term rows = ops::positions(call, lines.product()).reshape(lines) * steps.like(room) +
                    checked_offsets(call, steps, room);
  return {call[0]
              .reshape({lines.product() * room, inner})
              .apply(Scatter{}, {rows, call[1].reshape({lines[0], lines[1], length, inner})})
              .reshape(cache)};
}

Terms reverse_sequence(Call& call) {
  const int time = call.axis("time_axis", 0);
  expect(call[0].rank() >= 2, "input", "two axes or more", call[0].example());
  expect((time == 0 || time == 1) && call.axis("batch_axis", 1) == 1 - time, "time_axis",
         "the one of 0 and 1 that is not the batch's", time);
  Dims order = identity_order(call[0].rank());
  std::swap(order[0], order[time]);
  return {reversed_sequences(call, call[0].transpose(order), call[1]).transpose(order)};
}

Terms compress(Call& call) {
  const Term x = call.has("axis") ? call[0] : call[0].reshape({call[0].elements()});
  const int axis = call.axis("axis", 0);
  const Terms kept =
      call[1].reshape({call[1].elements()}).slice(0, 0, x.size(axis)).apply_all(NonZero{});
  return {x.apply(Gather{axis}, {kept[0].squeeze(1)}), kept[1]};
}

// Column minus row, for each element of x's matrices.
Term diagonals(Call& call) {
  return positions_along(call, call[0].size(-1), 1, 2) -
         positions_along(call, call[0].size(-2), 0, 2);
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
      positions_along(call, static_cast<int64_t>(depth),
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
  const Term hot =
      x.reduce(ReduceKind::arg_max, {axis})
          .apply(BinaryKind::equal, positions_along(call, x.size(axis), axis, x.rank()));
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
      {"ReverseSequence", reverse_sequence, "batch_axis time_axis"},
      {"Scatter", scatter_elements, "axis"},
      {"ScatterElements", scatter_elements, "axis reduction"},
      {"ScatterND", scatter_nd, "reduction"},
      {"TensorScatter", tensor_scatter, "axis mode"},
      {"Trilu", triangle, "upper"},
  };
}

}  // namespace foveal::onnx
