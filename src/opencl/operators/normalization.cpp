#include "foveal/ops/normalization.hpp"

#include "opencl/engines/copy.hpp"
#include "opencl/engines/elementwise.hpp"
#include "opencl/engines/lines.hpp"
#include "opencl/families.hpp"
#include "ops/fusions.hpp"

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

Shape norm_lines(const Recorder& recorder, const LayerNorm& op) {
  const Shape shape = recorder.request().inputs[0].shape;
  const int axis = resolve_axis(op.axis, shape.size());
  return {shape.slice(0, axis).product(), shape.slice(axis, shape.size()).product(), 1};
}

// The scale is the input `scale`, and the bias the next. `terms`, if present, are summed into x.
void standardize(Recorder& recorder, const LayerNorm& op, const Array& x, size_t scale,
                 const std::array<Array, 2>& terms = {}) {
  const Array out = reshaped_result(recorder, recorder.output(), x.shape);
  const Teams teams(x, recorder.group_size(), 16);
  recorder.launch({"layer_norm", "layer_norm", one_type_define({x.type, out.type})},
                  teams.work_items(), teams, x, out, terms[0], terms[1],
                  Plain{plain_floats(recorder, scale)}, Plain{plain_floats(recorder, scale + 1)},
                  op.epsilon, !op.rms);
}

void record_layer_norm(Recorder& recorder, const LayerNorm& op) {
  standardize(recorder, op, reshaped(recorder, recorder.input(0), norm_lines(recorder, op)), 1);
}

void record_add_norm(Recorder& recorder, const ops::AddNorm& op) {
  const Shape lines = norm_lines(recorder, op.norm);
  const std::array terms = {reshaped(recorder, recorder.input(0), lines),
                            reshaped(recorder, recorder.input(1), lines)};
  standardize(recorder, op.norm, reshaped_result(recorder, recorder.output(1), lines),
              ops::AddNorm::scale, terms);
}

}  // namespace

Implementations normalization_implementations() {
  return {recorded<BatchNorm, record_batch_norm>("elementwise"),
          recorded<LayerNorm, record_layer_norm>("teams"),
          recorded<ops::AddNorm, record_add_norm>("teams")};
}

}  // namespace foveal::opencl
