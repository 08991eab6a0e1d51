#include "core/strides.hpp"
#include "opencl/engines/copy.hpp"
#include "opencl/engines/epilogue.hpp"
#include "opencl/families.hpp"
#include "tables/resize_table.hpp"

namespace foveal::opencl {
namespace {

// One pass for each axis that changes, in the CPU's order.
void record_resize(Recorder& recorder, const Resize& op) {
  Array x = recorder.input(0);
  const Array out = recorder.output();
  const Dims order = memory_order(out);
  const Dims axes = resized_axes(op, x.shape, order);
  if (axes.empty()) copy(recorder, x, out);
  for (const int64_t entry : axes) {
    const int axis = static_cast<int>(entry);
    const ResizeTable table(op, axis, x.shape[axis], op.shape[axis]);
    Shape shape = x.shape;
    shape[axis] = op.shape[axis];
    const Array result = axis == axes.back()
                             ? out
                             : recorder.temporary(packed_in_order({DataType::f32, shape}, order));
    const Walk walk = walk_sharing({result, x.sliced(axis, 0, 1), counter(shape, axis)}, 2);
    recorder.launch({"resize", "resize_axis"}, walk.items, walk, result, x, x.strides[axis],
                    Plain{recorder.table(table.indices)}, Plain{recorder.table(table.weights)},
                    Plain{recorder.table(table.bases)}, shape[axis], table.taps);
    x = result;
  }
}

bool can_resize_steps(const Request& request) {
  return !request.inputs[0].quantization.is_per_channel() && has_small_axes(request) &&
         has_precision(request) && request.outputs[0].type != DataType::f64;
}

}  // namespace

Implementations resize_implementations() {
  return {recorded<Resize, record_resize>("separable", has_small_axes),
          recorded_quantized<Resize, record_resize, can_resize_steps>("separable")};
}

}  // namespace foveal::opencl
