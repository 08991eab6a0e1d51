#include <cfloat>

#include "core/strides.hpp"
#include "foveal/foveal.hpp"
#include "import/tflite/call.hpp"

namespace foveal::tflite {

namespace {

// The place of each index in the merged first axes of `sizes`. The lookups check their ranges.
Term merged_index(Call& call, const Terms& indices, const Sizes& sizes) {
  Term total;
  for (int axis = 0; axis < std::ssize(indices); ++axis) {
    const Size stride = sizes.slice(axis + 1, static_cast<int>(indices.size())).product();
    const Term all = ops::positions(call, sizes[axis]);
    const Term part = (all * all.like(stride)).apply(Gather{}, {indices[axis]});
    total = total.present() ? total + part : part;
  }
  return total;
}

Term gathered_by(Call& call, const Term& x, const Terms& indices) {
  const auto merged = static_cast<int>(indices.size());
  expect(merged > 0 && merged <= x.rank(), "indices", "one to as many as there are axes", merged);
  const Sizes shape =
      x.sizes().slice(merged, x.rank()).with(0, x.sizes().slice(0, merged).product());
  return x.reshape(shape).apply(Gather{}, {merged_index(call, indices, x.sizes())});
}

Terms gather_nd(Call& call) {
  expect(call[1].size(-1) <= max_rank, "indices", "at most one per axis", call[1].example());
  return {gathered_by(call, call[0], call[1].apply_all(Unstack{-1}))};
}

// The positions along one axis, which broadcast over the others.
Term positions_on(Call& call, Size count, int axis, int rank, DataType type = DataType::i64) {
  Sizes shape = Shape::filled(rank, 1);
  shape[axis] = count;
  return ops::positions(call, count, type).reshape(shape);
}

// The order in which the axes from `middle` to `last` come before those from `first` on.
Dims rotated_order(int rank, int first, int middle, int last) {
  Dims order = identity_order(rank);
  std::rotate(order.begin() + first, order.begin() + middle, order.begin() + last);
  return order;
}

// Each entry of the first `batch_axes` axes has indices of its own.
Term gathered_in_batch(Call& call, const Term& x, const Term& indices, int batch_axes, int axis) {
  expect(batch_axes >= 0 && batch_axes <= std::min(axis, indices.rank()), "batch_dims",
         "no more than the axis, and than the indices have", batch_axes);
  Terms all;
  for (int i = 0; i < batch_axes; ++i) {
    expect(indices.size(i) == x.size(i), "indices", "the batch of x", indices.sizes());
    all.push_back(positions_on(call, x.size(i), i, indices.rank()));
  }
  all.push_back(indices);
  const Term picked =
      gathered_by(call, x.transpose(rotated_order(x.rank(), batch_axes, axis, axis + 1)), all);
  return picked.transpose(
      rotated_order(picked.rank(), batch_axes, indices.rank(), indices.rank() + axis - batch_axes));
}

Terms gather_on_axis(Call& call) {
  const Term indices = call[1];
  const int batch_dims = call.integer("batch_dims");
  const int batch_axes = batch_dims < 0 ? batch_dims + indices.rank() : batch_dims;
  const int axis = resolve_axis(call.integer("axis"), call.stored(0).rank());
  return {batch_axes == 0 ? call[0].apply(Gather{axis}, {indices})
                          : gathered_in_batch(call, call[0], indices, batch_axes, axis)};
}

// A table stays in integers, and only the rows that are picked become floats.
Terms embedding_lookup(Call& call) {
  if (is_float(call.output(0).type)) call.make_symmetric(1);
  const Term table = call.stored(1);
  const Quantization quantization = table.quantization();
  if (!quantization.is_per_channel()) return {table.apply(Gather{}, {call[0]})};
  if (quantization.axis() != 0) return {call[1].apply(Gather{}, {call[0]})};
  Shape per_row = Shape::filled(table.rank(), 1);
  per_row[0] = std::ssize(quantization.scales());
  const Term scales(call, Tensor::from(quantization.scales(), per_row));
  return {table.apply(Reinterpret{}).apply(Gather{}, {call[0]}).cast(DataType::f32) *
          scales.apply(Gather{}, {call[0]})};
}

Terms one_hot(Call& call) {
  const int rank = call[0].rank() + 1;
  const int axis = resolve_axis(call.integer("axis"), rank);
  return {
      call[0]
          .unsqueeze(axis)
          .apply(BinaryKind::equal, positions_on(call, call.size_in(1), axis, rank, call[0].type()))
          .apply(Select{}, {call[2], call[3]})};
}

// The last axis of `indices` leads into the first axes of a tensor that is `filler` elsewhere.
Term scattered(Call& call, const Term& filler, const Sizes& shape, const Term& indices,
               const Term& updates, ScatterKind kind) {
  expect(indices.size(-1) > 0 && indices.size(-1) <= std::min(shape.rank(), max_rank), "indices",
         "one to as many as there are axes", indices.sizes());
  const Terms parts = indices.apply_all(Unstack{-1});
  const auto merged = static_cast<int>(parts.size());
  const Sizes entry = shape.slice(merged, shape.rank());
  Sizes all_updates = parts[0].sizes();
  all_updates.insert(all_updates.end(), entry.begin(), entry.end());
  return filler.broadcast(entry.with(0, shape.slice(0, merged).product()))
      .apply(Scatter{0, kind}, {merged_index(call, parts, shape), updates.broadcast(all_updates)})
      .reshape(shape);
}

Terms scatter_nd(Call& call) {
  // LiteRT sums bools, which is to join them with "or".
  const bool is_bool = call[1].type() == DataType::boolean;
  const Term updates = is_bool ? call[1].cast(DataType::i32) : call[1];
  return {scattered(call, updates.like(0), call.sizes_in(2), call[0], updates, ScatterKind::add)};
}

Terms sparse_to_dense(Call& call) {
  const Term indices = call[0].rank() == 2 ? call[0] : call[0].reshape({-1, 1});
  return {scattered(call, call[3].reshape({}), call.sizes_in(1), indices, call[2],
                    ScatterKind::replace)};
}

// Entries with a negative id go to a spare segment, which is dropped.
template <ScatterKind Kind>
Term combined_by_segment(Call& call, Size segments) {
  const Term x = call[0];
  const Term ids = call[1];
  expect(ids.rank() <= x.rank() && segments >= 0, "segment ids", "the first axes of x",
         ids.sizes());
  const double most = is_float(x.type()) ? FLT_MAX : HUGE_VAL;
  const double neutral = Kind == ScatterKind::add        ? 0
                         : Kind == ScatterKind::multiply ? 1
                         : Kind == ScatterKind::minimum  ? most
                                                         : -most;
  return x.like(neutral)
      .broadcast(x.sizes().slice(ids.rank(), x.rank()).with(0, segments + 1))
      .apply(Scatter{0, Kind}, {ids.apply(BinaryKind::maximum, ids.like(-1)) + 1, x})
      .slice(0, 1, INT64_MAX);
}

template <ScatterKind Kind>
Terms unsorted_segments(Call& call) {
  return {combined_by_segment<Kind>(call, call.size_in(2))};
}

// Its ids are sorted.
Terms segment_sum(Call& call) {
  const Sizes ids = call.sizes_in(1);
  return {combined_by_segment<ScatterKind::add>(call, ids.empty() ? 0 : ids.back() + 1)};
}

// The starts are data, and move so that the update fits.
Terms dynamic_update_slice(Call& call) {
  const Term x = call.stored(0);
  const Term update = call.stored(1);
  expect(update.rank() == x.rank() && call[2].elements() == x.rank(), "update and starts",
         "the axes of x", update.sizes());
  // Only the axes up to the last that the update does not fill need indices.
  int merged = x.rank();
  while (merged > 0 && update.size(merged - 1) == x.size(merged - 1)) --merged;
  if (merged == 0) return {update};
  Term places;
  for (int axis = 0; axis < merged; ++axis) {
    const Size room = x.size(axis) - update.size(axis);
    expect(room >= 0, "update", "one that fits into x", update.sizes());
    const Term start = call[2].reshape({-1}).slice(0, axis, axis + 1).cast(DataType::i64);
    const Term own = positions_on(call, update.size(axis), axis, merged) +
                     start.apply(UnaryKind::relu).apply(BinaryKind::minimum, start.like(room));
    places = places.present() ? places * places.like(x.size(axis)) + own : own;
  }
  const Sizes shape = x.sizes();
  return {x.reshape(shape.slice(merged, x.rank()).with(0, shape.slice(0, merged).product()))
              .apply(Scatter{}, {places, update})
              .reshape(shape)};
}

Terms reverse_sequence(Call& call) {
  const Term x = call[0];
  const int along = resolve_axis(call.integer("seq_dim"), x.rank());
  const int batch = resolve_axis(call.integer("batch_dim"), x.rank());
  expect(along != batch, "seq_dim", "another axis than batch_dim", along);
  Dims order = {batch, along};
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis != batch && axis != along) order.push_back(axis);
  }
  Dims back = order;
  for (int axis = 0; axis < x.rank(); ++axis) back[order[axis]] = axis;
  const Term lengths = call[1].cast(DataType::i64).unsqueeze(1);
  const Term steps = ops::positions(call, x.size(along));
  const Term sources =
      steps.apply(BinaryKind::less, lengths).apply(Select{}, {lengths - steps + -1, steps});
  return {gathered_in_batch(call, x.transpose(order), sources, 1, 1).transpose(back)};
}

// The last axis of `diagonal` goes on the diagonals of matrices with this shape.
Term with_diagonal(Call& call, const Term& diagonal, const Term& others, Size rows, Size columns) {
  return positions_on(call, rows, 0, 2)
      .apply(BinaryKind::equal, positions_on(call, columns, 1, 2))
      .apply(Select{}, {diagonal.unsqueeze(rows < columns ? -1 : -2), others});
}

Terms matrix_diag(Call& call) {
  return {with_diagonal(call, call[0], call[0].like(0), call[0].size(-1), call[0].size(-1))};
}

Terms matrix_set_diag(Call& call) {
  return {with_diagonal(call, call[1], call[0], call[0].size(-2), call[0].size(-1))};
}

}  // namespace

Converters indexing_converters() {
  const Field axis{"axis", Field::integer};
  return {
      {"DYNAMIC_UPDATE_SLICE", dynamic_update_slice, Copies::all},
      {"EMBEDDING_LOOKUP", embedding_lookup, Copies::second},
      {"GATHER", gather_on_axis, Copies::first, {axis, {"batch_dims", Field::integer}}},
      {"GATHER_ND", gather_nd, Copies::first},
      {"MATRIX_DIAG", matrix_diag, Copies::first},
      {"MATRIX_SET_DIAG", matrix_set_diag, Copies::all},
      {"ONE_HOT", one_hot, Copies::none, {axis}},
      {"REVERSE_SEQUENCE",
       reverse_sequence,
       Copies::first,
       {{"seq_dim", Field::integer}, {"batch_dim", Field::integer}}},
      {"SCATTER_ND", scatter_nd},
      {"SEGMENT_SUM", segment_sum},
      {"SPARSE_TO_DENSE", sparse_to_dense},
      {"UNSORTED_SEGMENT_MAX", unsorted_segments<ScatterKind::maximum>},
      {"UNSORTED_SEGMENT_MIN", unsorted_segments<ScatterKind::minimum>},
      {"UNSORTED_SEGMENT_PROD", unsorted_segments<ScatterKind::multiply>},
      {"UNSORTED_SEGMENT_SUM", unsorted_segments<ScatterKind::add>},
  };
}

}  // namespace foveal::tflite
