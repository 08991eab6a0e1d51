#include "core/strides.hpp"
#include "foveal/ops/movement.hpp"
#include "import/onnx/composites.hpp"

namespace foveal::onnx {

namespace {

Terms matmul(Call& call) { return {matrix_product(call[0], call[1])}; }

Terms gemm(Call& call) {
  const MatMul op{call.flag("transA") && call[0].rank() > 1, call.flag("transB"),
                  call.real("alpha", 1), call.real("beta", 1)};
  return {matrix_product(call[0], call[1], op, op.beta != 0 ? call[2] : Term())};
}

// A tensor with a letter for each axis. The axes under an ellipsis have digits.
struct Labelled {
  Term term;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }

  Term in_order(const std::string& wanted) const {
    Dims order;
    for (const char label : wanted) order.push_back(static_cast<int64_t>(labels.find(label)));
    return term.transpose(order);
  }

  Size size_of(char label) const { return term.size(static_cast<int64_t>(labels.find(label))); }

  // Leaves one axis for each label.
  void take_diagonals(Call& call) {
    for (int second = term.rank() - 1; second > 0; --second) {
      const auto first = static_cast<int>(labels.find(labels[second]));
      if (first == second) continue;
      const Size side = term.size(first);
      expect(term.size(second) == side, "equation", "axes of one size for a label", term.example());
      Dims order = identity_order(term.rank());
      std::rotate(order.begin() + first, order.begin() + second, order.begin() + second + 1);
      Sizes merged = term.sizes().without(second);
      merged[first] = side * side;
      const Term places = ops::positions(call, side);
      term = term.transpose(order).reshape(merged).apply(Gather{first},
                                                         {places * places.like(side + 1)});
      labels.erase(second, 1);
    }
  }

  // An axis of size 1 broadcasts, which is as if it were not there.
  void drop_axes_spread_by(const Labelled& other) {
    for (int axis = term.rank() - 1; axis >= 0; --axis) {
      const char label = labels[axis];
      if (!other.has(label) || other.size_of(label) == size_of(label) || size_of(label) != 1) {
        continue;
      }
      term = term.squeeze(axis);
      labels.erase(axis, 1);
    }
  }

  // Sums away the axes whose labels are not among `needed`.
  void keep_only(const std::string& needed) {
    for (auto axis = std::ssize(labels) - 1; axis >= 0; --axis) {
      if (needed.find(labels[axis]) != std::string::npos) continue;
      term = term.apply(Reduce{ReduceKind::sum, {axis}}).cast(term.type());
      labels.erase(axis, 1);
    }
  }
};

// Ellipses are aligned at their ends, as in broadcasting.
std::string spell_out(std::string labels, int64_t hidden) {
  const size_t ellipsis = labels.find("...");
  if (ellipsis == std::string::npos) return labels;
  expect(hidden >= 0, "equation", "no more labels than axes", labels);
  return labels.replace(ellipsis, 3, std::string("01234567").substr(max_rank - hidden));
}

Labelled contract(Labelled a, Labelled b, const std::string& needed) {
  a.drop_axes_spread_by(b);
  b.drop_axes_spread_by(a);
  a.keep_only(needed + b.labels);
  b.keep_only(needed + a.labels);
  std::string batch;
  std::string rows;
  std::string depth;
  std::string columns;
  for (const char label : a.labels) {
    (!b.has(label) ? rows : needed.find(label) != std::string::npos ? batch : depth) += label;
  }
  std::copy_if(b.labels.begin(), b.labels.end(), std::back_inserter(columns),
               [&](char label) { return !a.has(label); });

  const Term left = a.in_order(batch + rows + depth);
  const Term right = b.in_order(batch + depth + columns);
  const auto as_matrices = [&](const Term& x, size_t first_count) {
    const auto split = static_cast<int>(batch.size() + first_count);
    Sizes shape = x.sizes().slice(0, static_cast<int>(batch.size()));
    shape.push_back(x.sizes().slice(shape.rank(), split).product());
    shape.push_back(x.sizes().slice(split, x.rank()).product());
    return x.reshape(shape);
  };
  const Term product =
      matrix_product(as_matrices(left, rows.size()), as_matrices(right, depth.size()));
  Sizes shape = product.sizes().slice(0, product.rank() - 2);
  for (const char label : rows) shape.push_back(a.size_of(label));
  for (const char label : columns) shape.push_back(b.size_of(label));
  return {product.reshape(shape), batch + rows + columns};
}

Terms einsum(Call& call) {
  std::string equation(call.text("equation", ""));
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  std::string rest = equation.substr(0, arrow) + ",";
  expect(std::count(rest.begin(), rest.end(), ',') == std::ssize(call.inputs()), "equation",
         "a term per input", equation);

  std::vector<Labelled> operands;
  std::string all;
  for (const Term& input : call.inputs()) {
    const std::string written = rest.substr(0, rest.find(','));
    rest.erase(0, written.size() + 1);
    const std::string labels = spell_out(written, input.rank() + 3 - std::ssize(written));
    expect(std::ssize(labels) == input.rank(), "equation", "a label per axis", equation);
    operands.push_back({input, labels});
    operands.back().take_diagonals(call);
    all += labels;
  }

  // Left open, the result has the ellipsis, and then the letters that occur once, in order.
  std::sort(all.begin(), all.end());
  std::string result;
  std::copy_if(all.begin(), all.end(), std::back_inserter(result),
               [&](char label) { return label <= '9' || all.find(label) == all.rfind(label); });
  result.erase(std::unique(result.begin(), result.end()), result.end());
  if (arrow != std::string::npos) {
    result = spell_out(
        equation.substr(arrow + 2),
        std::count_if(result.begin(), result.end(), [](char label) { return label <= '9'; }));
  }

  // Unless it is one product and nothing else, only its last step may round.
  const auto is_summed_alone = [&](char label) {
    return all.find(label) == all.rfind(label) && result.find(label) == std::string::npos;
  };
  if (operands.size() > 2 || std::any_of(all.begin(), all.end(), is_summed_alone)) {
    for (Labelled& operand : operands) operand.term = operand.term.widened();
  }
  Labelled total = operands[0];
  for (size_t i = 1; i < operands.size(); ++i) {
    std::string needed = result;
    for (size_t later = i + 1; later < operands.size(); ++later) needed += operands[later].labels;
    total = contract(total, operands[i], needed);
  }
  total.keep_only(result);
  expect(
      std::is_permutation(result.begin(), result.end(), total.labels.begin(), total.labels.end()),
      "equation", "a result made of the inputs' labels", equation);
  return {total.in_order(result).cast(call[0].type())};
}

}  // namespace

Converters contraction_converters() {
  return {
      {"Einsum", einsum, "equation"},
      {"Gemm", gemm, "alpha beta broadcast transA transB"},
      {"MatMul", matmul},
  };
}

}  // namespace foveal::onnx
