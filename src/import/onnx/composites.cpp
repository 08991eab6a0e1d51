#include "import/onnx/composites.hpp"

#include "foveal/ops/movement.hpp"
#include "foveal/ops/softmax.hpp"
#include "ops/checks.hpp"

namespace foveal::onnx {

namespace {

// A product without a kernel stores its terms before it sums them, a part of the depth at a time.
constexpr int64_t max_stored_terms = 1 << 22;
constexpr int64_t max_depth_parts = 1024;

// Of [..., M, 1, K] and [..., 1, N, K].
Term summed_terms(const Term& rows, const Term& columns) {
  const auto sum_of = [&](Size begin, Size end) {
    return (rows.slice(-1, begin, end) * columns.slice(-1, begin, end))
        .apply(Reduce{ReduceKind::sum, {-1}})
        .cast(rows.type());
  };
  const Size depth = rows.size(-1);
  expect(columns.size(-1) == depth, "b", fmt::format("a depth of {}", depth), columns.size(-1));
  const Size terms = (rows * columns).elements();
  int64_t parts = 1;
  while (parts < max_depth_parts && terms > parts * max_stored_terms && depth >= 2 * parts) {
    parts *= 2;
  }
  Term total = sum_of(0, depth / parts);
  for (int64_t i = 1; i < parts; ++i) {
    total = total + sum_of(depth * i / parts, depth * (i + 1) / parts);
  }
  return total;
}

Term times(const Term& x, double factor) {
  if (factor == 1) return x;
  if (is_float(x.type())) return x * factor;
  return (x.cast(DataType::f64) * factor).cast(x.type());
}

}  // namespace

Term positions_along(Call& call, Size count, int axis, int rank) {
  Sizes shape = Shape::filled(rank, 1);
  shape[axis] = count;
  return ops::positions(call, count).reshape(shape);
}

Term checked_offsets(Call& call, const Term& indices, Size size, Size stride) {
  const Term all = ops::positions(call, size);
  return (all * all.like(stride)).apply(Gather{}, {indices});
}

Term element_offsets(Call& call, const Sizes& shape, const Term& indices, int axis) {
  const int rank = shape.rank();
  const auto offsets = [&](const Term& along, int own) {
    return checked_offsets(call, along, shape[own], shape.slice(own + 1, rank).product());
  };
  expect(indices.rank() == rank, "indices", "as many axes as the data", indices.example());
  Term flat = offsets(indices, axis);
  for (int other = 0; other < rank; ++other) {
    if (other == axis) continue;
    flat = flat + offsets(positions_along(call, indices.size(other), other, rank), other);
  }
  return flat;
}

Term reversed_sequences(Call& call, const Term& x, const Term& lengths) {
  const Size batch = x.size(1);
  expect(lengths.sizes() == Sizes{batch}, "sequence_lens", "one for each sequence",
         lengths.example());
  const Term step = positions_along(call, x.size(0), 0, 2);
  const Term mirrored = lengths.cast(DataType::i64) - step + -1;
  const Term source =
      mirrored.apply(BinaryKind::less, step.like(0)).apply(Select{}, {step, mirrored});
  return x.reshape(x.sizes().slice(2, x.rank()).with(0, x.size(0) * batch))
      .apply(Gather{},
             {checked_offsets(call, source, x.size(0), batch) + ops::positions(call, batch)});
}

Term matrix_product(const Term& a, const Term& b, const MatMul& op, const Term& bias) {
  if (ops::is_compute_float(a.type())) return a.apply(op, {b, bias});
  expect(a.rank() > 0 && b.rank() > 0, "a and b", "vectors or matrices", "a scalar");
  const auto by_rows = [](const Term& x, bool transposes) {
    if (x.rank() == 1) return x.unsqueeze(0);
    Dims order = identity_order(x.rank());
    if (transposes) std::swap(order[x.rank() - 2], order[x.rank() - 1]);
    return x.transpose(order);
  };
  Term product = summed_terms(by_rows(a, op.transpose_a).unsqueeze(-2),
                              by_rows(b, !op.transpose_b).unsqueeze(-3));
  if (a.rank() == 1) product = product.squeeze(-2);
  if (b.rank() == 1) product = product.squeeze(-1);
  product = times(product, op.alpha);
  return bias.present() ? product + times(bias, op.beta).broadcast(product.sizes()) : product;
}

Term softmax_along(const Term& x, int axis, bool log) {
  if (x.type() != DataType::f64) return x.apply(Softmax{.axis = axis, .log = log});
  const Term shifted = x - x.reduce(ReduceKind::max, {axis});
  const Term powers = shifted.apply(UnaryKind::exp);
  if (!log) return powers / powers.reduce(ReduceKind::sum, {axis});
  // The sum leaves out one maximum's 1, which would round small terms away.
  const Term is_largest = shifted.apply(BinaryKind::equal, x.like(0)).cast(x.type());
  const Term rest = (powers - is_largest).reduce(ReduceKind::sum, {axis}) +
                    (is_largest.reduce(ReduceKind::sum, {axis}) + -1);
  return shifted - rest.apply(UnaryKind::log1p);
}

Term standardized(const Term& x, const Dims& axes, double epsilon, bool rms) {
  const Term centred = rms ? x : x - x.reduce(ReduceKind::mean, axes);
  return centred / (centred.apply(UnaryKind::square).reduce(ReduceKind::mean, axes) + epsilon)
                       .apply(UnaryKind::sqrt);
}

}  // namespace foveal::onnx
