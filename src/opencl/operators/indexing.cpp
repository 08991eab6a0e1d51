#include "opencl/engines/copy.hpp"
#include "opencl/engines/elementwise.hpp"
#include "opencl/engines/lines.hpp"
#include "opencl/families.hpp"
#include "ops/movement.hpp"

namespace foveal::opencl {
namespace {

void record_gather(Recorder& recorder, const Gather& op) {
  const int axis = resolve_axis(op.axis, recorder.request().inputs[0].rank());
  const Array x = recorder.input(0).words();
  const Array indices = recorder.input(1);
  const Array out = recorder.output().words();
  Array picked = x.picked(axis, 0);
  Array spread = indices;
  for (int i = 0; i < indices.rank(); ++i) picked = picked.unsqueezed(axis);
  while (spread.rank() < out.rank() - axis) spread = spread.unsqueezed(spread.rank());
  const Walk walk = walk_sharing({out, picked, spread}, 2);
  recorder.launch({"copy", "gather"}, walk.items, walk, out, x, indices, x.shape[axis],
                  x.strides[axis], LogFaults());
}

// Sorting brings the updates of each entry together, in their order.
void record_scatter(Recorder& recorder, const Scatter& op) {
  const bool replaces = op.kind == ScatterKind::replace;
  const auto operand = [&](const Array& array) { return replaces ? array.words() : array; };
  const int axis = resolve_axis(op.axis, recorder.request().inputs[0].rank());
  const Array x = operand(recorder.input(0));
  const int64_t count = recorder.request().inputs[1].elements();
  Shape lines = {x.shape.slice(0, axis).product(), x.shape[axis],
                 x.shape.slice(axis + 1, x.rank()).product()};
  const Array out = reshaped_result(recorder, operand(recorder.output()), lines);
  copy(recorder, reshaped(recorder, x, lines), out);

  const Array resolved = recorder.temporary({DataType::u64, {1, count, 1}});
  recorder.launch({"copy", "resolve_indices"}, count,
                  reshaped(recorder, recorder.input(1), {count}), x.shape[axis], Plain{resolved},
                  LogFaults());
  const Sorted sorted = sort_lines(recorder, resolved, count, false);
  lines[1] = count;
  const Array updates = reshaped(recorder, operand(recorder.input(2)), lines);
  recorder.launch({"elementwise", "scatter", elementwise_defines(out, out)}, updates.elements(),
                  out, updates, Plain{sorted.keys}, Plain{sorted.positions}, replaces,
                  replaces ? BinaryKind::add : ops::combination_of(op.kind));
}

bool can_scatter(const Request& request) {
  return request.options<Scatter>().kind == ScatterKind::replace || has_precision(request);
}

}  // namespace

Implementations indexing_implementations() {
  return {recorded<Gather, record_gather>("copy"),
          recorded<Scatter, record_scatter>("sorted", can_scatter)};
}

}  // namespace foveal::opencl
