#include "opencl/operators/reduction.hpp"

#include "core/elements.hpp"
#include "opencl/engines/copy.hpp"
#include "opencl/engines/lines.hpp"
#include "opencl/families.hpp"
#include "ops/checks.hpp"

namespace foveal::opencl {
namespace {

void record_reduce(Recorder& recorder, const Reduce& op) {
  const auto [x, out] = reduced_lines(recorder, op);
  if (x.shape[1] == 0 && op.kind >= ReduceKind::min) {
    const double greatest_of_none = out.type == DataType::boolean ? 0 : -HUGE_VAL;
    return fill(recorder, out,
                encode_real(out, op.kind == ReduceKind::min ? HUGE_VAL : greatest_of_none));
  }
  const bool finds_place = op.kind >= ReduceKind::arg_min;
  reduce_lines(recorder, x, finds_place ? Array() : out, finds_place ? out : Array(), op.kind,
               op.last_index ? Choice::last : Choice::first);
}

void record_cumulative_sum(Recorder& recorder, const CumulativeSum& op) {
  const Array x = recorder.input(0);
  const LineForm form(x, resolve_axis(op.axis, x.rank()));
  const auto directed = [&](const Array& lines) {
    const Strides& strides = lines.strides;
    return op.reverse ? lines.with_axes(lines.shape, {strides[0], -strides[1], strides[2]},
                                        (lines.shape[1] - 1) * strides[1])
                      : lines;
  };
  scan_lines(recorder, directed(form.input(recorder, x)),
             directed(form.result(recorder, recorder.output())), op.exclusive);
}

}  // namespace

std::pair<Array, Array> reduced_lines(Recorder& recorder, const Reduce& op) {
  const Array x = recorder.input(0).stored();
  const auto reduced = ops::axis_mask(op.axes, x.rank());
  Array out = recorder.output().stored();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (reduced[axis] && !op.keep_dims) out = out.unsqueezed(axis);
  }
  const LineForm form(x, reduced, op.kind >= ReduceKind::arg_min);
  return {form.input(recorder, x), form.result(recorder, out)};
}

Implementations reduction_implementations() {
  return {recorded<Reduce, record_reduce>("reduction", has_precision),
          recorded<CumulativeSum, record_cumulative_sum>("scan", has_precision)};
}

}  // namespace foveal::opencl
