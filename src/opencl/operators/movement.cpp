#include "ops/movement.hpp"

#include "foveal/ops/quantized.hpp"
#include "opencl/engines/copy.hpp"
#include "opencl/families.hpp"
#include "ops/definition.hpp"

namespace foveal::opencl {
namespace {

// For the operators whose result is a view of x, where its strides allow one.
template <class Options>
void record_view(Recorder& recorder, const Options& /*op*/) {
  const Op& op = recorder.request().op;
  const Array out = recorder.output().stored();
  const Array x = recorder.input(0).stored();
  if (const std::optional<ops::View> view = ops::definition_of(op).view(op, x, out.shape)) {
    copy(recorder, x.with_axes(out.shape, view->strides, view->offset), out);
  } else {
    copy(recorder, x, reshaped_result(recorder, out, x.shape));
  }
}

void record_concat(Recorder& recorder, const Concat& op) {
  const Array out = recorder.output();
  const int axis = resolve_axis(op.axis, out.rank());
  int64_t next = 0;
  for (size_t i = 0; i < recorder.request().inputs.size(); ++i) {
    const Array part = recorder.input(i);
    copy(recorder, part, out.sliced(axis, next, next + part.shape[axis]));
    next += part.shape[axis];
  }
}

}  // namespace

Implementations movement_implementations() {
  return {recorded<Reshape, record_view<Reshape>>("copy"),
          recorded<Transpose, record_view<Transpose>>("copy"),
          recorded<Slice, record_view<Slice>>("copy"),
          recorded<Broadcast, record_view<Broadcast>>("copy"),
          recorded<Reinterpret, record_view<Reinterpret>>("copy"),
          recorded<Concat, record_concat>("copy")};
}

}  // namespace foveal::opencl
