// Det, by Gaussian elimination with partial pivoting: a loop with a trip for each column. Rows are
// marked as used instead of being swapped, so no shape changes.

#include "foveal/ops/movement.hpp"
#include "import/onnx/composites.hpp"
#include "import/onnx/outline.hpp"

namespace foveal::onnx {

namespace {

// The number of trips; the matrices [B, n, n]; 1 for each unused row, [B, n, 1]; and the product of
// the pivots so far, [B, 1, 1].
Terms begin_elimination(Call& call) {
  const Term x = call[0].widened();
  expect(is_float(x.type()) && x.rank() >= 2 && x.size(-1) == x.size(-2), "x",
         "square matrices of floats", call[0].example());
  const Size side = x.size(-1);
  const Size batch = x.sizes().slice(0, x.rank() - 2).product();
  return {call.term(Sizes{side}), x.reshape({batch, side, side}),
          x.like(1).broadcast({batch, side, 1}), x.like(1).broadcast({batch, 1, 1})};
}

// From the column's number and the last three of those.
Terms eliminate_column(Call& call) {
  const Term x = call[1];
  const Term unused = call[2];
  const Term zero = x.like(0);
  const Term column = x.apply(Gather{2}, {call[0].reshape({1})});
  const Term is_unused = unused.apply(BinaryKind::greater, zero);
  const Term best = is_unused.apply(Select{}, {column.apply(UnaryKind::abs), x.like(-1)})
                        .reduce(ReduceKind::arg_max, {1});
  const Term rows = positions_along(call, x.size(1), 1, 3);
  const auto total_of_rows = [&](BinaryKind kind, const Term& values) {
    return rows.apply(kind, best).apply(Select{}, {values, zero}).reduce(ReduceKind::sum, {1});
  };
  const Term pivot = total_of_rows(BinaryKind::equal, column);
  // Moving the pivot's row past each unused one above it changes the sign.
  const Term sign =
      total_of_rows(BinaryKind::less, unused).apply(BinaryKind::fmod, x.like(2)) * -2 + 1;
  const Term factors =
      is_unused.apply(BinaryKind::bitwise_and, pivot.apply(BinaryKind::not_equal, zero))
          .apply(Select{}, {column / pivot, zero});
  return {x - factors * total_of_rows(BinaryKind::equal, x),
          rows.apply(BinaryKind::equal, best).apply(Select{}, {zero, unused}),
          call[3] * pivot * sign};
}

Slots determinant(Outline& node) {
  Slots inputs = node.step(begin_elimination, {node[0]}, 4);
  inputs.insert(inputs.begin() + 1, graph::no_slot);
  const Slots results = node.loop(inputs, [&](const Slots& given) {
    return joined({given[1]},
                  node.step(eliminate_column, {given[0], given[2], given[3], given[4]}, 3));
  });
  const auto finish = [](Call& call) -> Terms {
    return {call[1].reshape(call[0].sizes().slice(0, call[0].rank() - 2)).cast(call[0].type())};
  };
  return node.step(finish, {node[0], results[2]});
}

}  // namespace

Converters determinant_converters() { return {outlined("Det", determinant)}; }

}  // namespace foveal::onnx
