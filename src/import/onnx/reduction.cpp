#include <cmath>

#include "foveal/ops/rearrangement.hpp"
#include "import/onnx/call.hpp"
#include "ops/checks.hpp"

namespace foveal::onnx {

namespace {

// The following reduce `x` along the axes of `op`.

template <ReduceKind Kind>
Term plain(const Term& x, Reduce op) {
  op.kind = Kind;
  return x.apply(op).cast(x.type());
}

// Sums of 16-bit floats would overflow before their root or logarithm is taken.
Term widened(const Term& x) {
  return x.cast(ops::is_compute_float(x.type()) ? DataType::f32 : DataType::f64);
}

Term l1(const Term& x, Reduce op) { return plain<ReduceKind::sum>(x.apply(UnaryKind::abs), op); }
Term l2(const Term& x, Reduce op) {
  return plain<ReduceKind::sum_of_squares>(widened(x), op).apply(UnaryKind::sqrt).cast(x.type());
}
Term log_sum(const Term& x, Reduce op) {
  return plain<ReduceKind::sum>(widened(x), op).apply(UnaryKind::log).cast(x.type());
}

Term log_sum_exp(const Term& given, Reduce op) {
  const Term x = widened(given);
  // An infinite maximum is not subtracted, which would give NaN.
  const Term largest = x.reduce(ReduceKind::max, op.axes);
  const Term shift = largest.apply(UnaryKind::abs)
                         .apply(BinaryKind::less, x.like(HUGE_VAL))
                         .apply(Select{}, {largest, x.like(0)});
  const Term logarithm = log_sum((x - shift).apply(UnaryKind::exp), op);
  return (logarithm + shift.reshape(logarithm.sizes())).cast(given.type());
}

template <Term (*Reduction)(const Term&, Reduce)>
Terms reduction(Call& call) {
  const Dims axes(call.integers("axes", 1));
  // Reducing no axis still applies what comes before and after, such as the square.
  if (axes.empty() && call.flag("noop_with_empty_axes")) {
    return {Reduction(call[0].unsqueeze(0), {.axes = {0}})};
  }
  return {Reduction(call[0], {.axes = axes, .keep_dims = call.flag("keepdims", true)})};
}

template <ReduceKind Kind>
Terms position(Call& call) {
  return {call[0].apply(Reduce{
      Kind, {call.axis("axis", 0)}, call.flag("keepdims", true), call.flag("select_last_index")})};
}

int cumulative_axis(const Call& call) {
  const std::vector<int64_t> axis = call.integers(1);
  expect(axis.size() == 1, "axis", "one value", axis.size());
  return resolve_axis(axis[0], call[0].rank());
}

Terms cumulative_sum(Call& call) {
  return {
      call[0]
          .apply(CumulativeSum{cumulative_axis(call), call.flag("exclusive"), call.flag("reverse")})
          .cast(call[0].type())};
}

// Each round doubles how far back the totals reach.
Term running_totals(Term x, int axis, Term (*combine)(const Term&, const Term&)) {
  const Size length = x.size(axis);
  for (int64_t reach = 1; length > reach; reach *= 2) {
    x = ops::join_along(axis, {x.slice(axis, 0, reach), combine(x.slice(axis, 0, length - reach),
                                                                x.slice(axis, reach, length))});
  }
  return x;
}

Terms cumulative_product(Call& call) {
  const int axis = cumulative_axis(call);
  const auto directed = [&](const Term& x) {
    return call.flag("reverse") ? x.apply(Reverse{{axis}}) : x;
  };
  Term x = directed(call[0]);
  if (call.flag("exclusive")) {
    Sizes amounts(2 * size_t(x.rank()));
    amounts[2 * size_t(axis)] = 1;
    x = x.pad(amounts, PadMode::constant, 1).slice(axis, 0, x.size(axis));
  }
  return {directed(running_totals(x, axis, ops::operator*))};
}

Term log_add_exp(const Term& a, const Term& b) {
  // Equal infinities have no difference.
  const Term gap = a.apply(BinaryKind::equal, b).apply(Select{}, {a.like(0), a - b});
  return a.apply(BinaryKind::maximum, b) +
         gap.apply(UnaryKind::abs).apply(UnaryKind::negate).apply(UnaryKind::softplus);
}

Terms cumulative_log_sum_exp(Call& call) {
  return {running_totals(call[0], resolve_axis(call.axis("axis", 0), call[0].rank()), log_add_exp)};
}

}  // namespace

Converters reduction_converters() {
  constexpr std::string_view axes = "axes keepdims noop_with_empty_axes";
  return {
      {"ArgMax", position<ReduceKind::arg_max>, "axis keepdims select_last_index"},
      {"ArgMin", position<ReduceKind::arg_min>, "axis keepdims select_last_index"},
      {"CumProd", in_f32<cumulative_product>, "exclusive reverse"},
      {"CumSum", cumulative_sum, "exclusive reverse"},
      {"LogCumSumExp", in_f32<cumulative_log_sum_exp>, "axis"},
      {"ReduceL1", reduction<l1>, axes},
      {"ReduceL2", reduction<l2>, axes},
      {"ReduceLogSum", reduction<log_sum>, axes},
      {"ReduceLogSumExp", reduction<log_sum_exp>, axes},
      {"ReduceMax", reduction<plain<ReduceKind::max>>, axes},
      {"ReduceMean", reduction<plain<ReduceKind::mean>>, axes},
      {"ReduceMin", reduction<plain<ReduceKind::min>>, axes},
      {"ReduceProd", reduction<plain<ReduceKind::product>>, axes},
      {"ReduceSum", reduction<plain<ReduceKind::sum>>, axes},
      {"ReduceSumSquare", reduction<plain<ReduceKind::sum_of_squares>>, axes},
  };
}

}  // namespace foveal::onnx
