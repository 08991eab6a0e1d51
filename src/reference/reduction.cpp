#include <cmath>

#include "foveal/ops/reduction.hpp"
#include "ops/checks.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

// The position of the least or greatest value.
size_t extreme(const Reduce& op, const std::vector<Exact>& values) {
  const Exact sign = op.kind == ReduceKind::max || op.kind == ReduceKind::arg_max ? 1 : -1;
  const auto beats = [&](Exact a, Exact b) {
    return sign * a > sign * b || (std::isnan(a) && !std::isnan(b));
  };
  size_t best = 0;
  for (size_t i = 1; i < values.size(); ++i) {
    if (op.last_index ? !beats(values[best], values[i]) : beats(values[i], values[best])) best = i;
  }
  return best;
}

// T is Exact for floats, and uint64_t for integers, which wrap.
template <class T, class Convert>
T accumulate(ReduceKind kind, const std::vector<Exact>& values, const Convert& convert) {
  T total = kind == ReduceKind::product ? 1 : 0;
  for (const Exact value : values) {
    const T term = convert(value);
    total = kind == ReduceKind::product
                ? total * term
                : total + (kind == ReduceKind::sum_of_squares ? term * term : term);
  }
  return total;
}

Exact reduce_values(const Reduce& op, const std::vector<Exact>& values, DataType type) {
  if (op.kind >= ReduceKind::arg_min) return extreme(op, values);
  if (op.kind >= ReduceKind::min) {
    if (!values.empty()) return values[extreme(op, values)];
    if (op.kind == ReduceKind::min) return HUGE_VALL;
    return type == DataType::boolean ? 0 : -HUGE_VALL;
  }
  const auto count = static_cast<Exact>(op.kind == ReduceKind::mean ? values.size() : 1);
  if (is_float(type)) {
    return accumulate<Exact>(op.kind, values, [](Exact value) { return value; }) / count;
  }
  const uint64_t total = accumulate<uint64_t>(op.kind, values, low_bits);
  if (op.kind != ReduceKind::mean) return wrapped(total, type);
  return std::trunc(wrapped(total, type == DataType::u64 ? type : DataType::i64) / count);
}

void run_reduce(const Reduce& op, const Call& call) {
  const ExactArray x = call.read<Exact>(0);
  const auto reduced = ops::axis_mask(op.axes, x.shape.size());
  Shape kept = x.shape;
  Shape gone = x.shape;
  for (int axis = 0; axis < x.shape.size(); ++axis) (reduced[axis] ? kept : gone)[axis] = 1;
  ExactArray result(kept);
  for_each_index(kept, [&](const Dims& outer) {
    std::vector<Exact> values;
    for_each_index(gone, [&](Dims index) {
      for (int axis = 0; axis < index.size(); ++axis) index[axis] += outer[axis];
      values.push_back(x[index]);
    });
    result[outer] = reduce_values(op, values, call.output().type());
  });
  call.write(result);
}

void run_cumulative_sum(const CumulativeSum& op, const Call& call) {
  const ExactArray x = call.read<Exact>(0);
  const int axis = resolve_axis(op.axis, x.shape.size());
  const int64_t length = x.shape[axis];
  ExactArray totals(x.shape);
  Shape starts = x.shape;
  starts[axis] = 1;
  for_each_index(starts, [&](Dims index) {
    Exact total = 0;
    for (int64_t step = 0; step < length; ++step) {
      index[axis] = op.reverse ? length - 1 - step : step;
      const Exact before = std::exchange(
          total, reduce_values({ReduceKind::sum}, {total, x[index]}, call.output().type()));
      totals[index] = op.exclusive ? before : total;
    }
  });
  call.write(totals);
}

}  // namespace

Implementations reduction_references() {
  return {meaning<Reduce, run_reduce>(), meaning<CumulativeSum, run_cumulative_sum>()};
}

}  // namespace foveal::reference
