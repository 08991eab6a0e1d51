#include "foveal/ops/normalization.hpp"

#include "opencl/engines/copy.hpp"
#include "opencl/engines/elementwise.hpp"
#include "opencl/engines/lines.hpp"
#include "opencl/families.hpp"

namespace foveal::opencl {
namespace {

void record_batch_norm(Recorder& recorder, const BatchNorm& op) {
  const Array x = recorder.input(0);
  const Array out = recorder.output();
  const int axis = resolve_axis(op.axis, x.rank());
  const Array terms = recorder.temporary({DataType::f32, {3, x.shape[axis]}});
  const std::array lists = {recorder.input(1), recorder.input(2), recorder.input(3),
                            recorder.input(4)};
  const std::string defines = one_type_define(
      {terms.type, x.type, lists[0].type, lists[1].type, lists[2].type, lists[3].type});
  recorder.launch({"elementwise", "batch_norm_terms", defines}, x.shape[axis], lists[0], lists[1],
                  lists[2], lists[3], op.epsilon, Plain{terms});
  const Walk walk({out, x, counter(x.shape, axis)});
  recorder.launch({"elementwise", "batch_norm", defines}, walk.items, walk, out, x, terms,
                  op.activation);
}

void record_layer_norm(Recorder& recorder, const LayerNorm& op) {
  const Shape shape = recorder.request().inputs[0].shape;
  const int axis = resolve_axis(op.axis, shape.size());
  const Shape lines = {shape.slice(0, axis).product(), shape.slice(axis, shape.size()).product(),
                       1};
  const Array x = reshaped(recorder, recorder.input(0), lines);
  const Teams teams(x, recorder.group_size(), 8);
  recorder.launch({"layer_norm", "layer_norm"}, teams.work_items(), teams, x,
                  reshaped_result(recorder, recorder.output(), lines),
                  Plain{plain_floats(recorder, 1)}, Plain{plain_floats(recorder, 2)}, op.epsilon,
                  !op.rms);
}

}  // namespace

Implementations normalization_implementations() {
  return {recorded<BatchNorm, record_batch_norm>("elementwise"),
          recorded<LayerNorm, record_layer_norm>("teams")};
}

}  // namespace foveal::opencl
