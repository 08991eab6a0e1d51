#include "ops/recurrent.hpp"

#include "opencl/engines/contraction.hpp"
#include "opencl/engines/copy.hpp"
#include "opencl/families.hpp"

namespace foveal::opencl {
namespace {

// As Layer in kernels/recurrent.cl.
struct RecurrentLayer {
  int64_t steps;
  int64_t batch;
  int64_t directions;
  int64_t gates;
  int64_t hidden;
  int64_t width;
  std::array<int64_t, 4> place;
  Activation activation;
  Activation gate_activation;
  Activation output_activation;
  float gate_clip;
  float cell_clip;
  float projection_clip;
  float norm_epsilon;
  float state_scale;
  float state_zero_point;
  Cell cell;
  int32_t backward;
  Coupling coupling;
  int32_t reset_first;
  int32_t biases;
};

// The products of x for all steps at once, as [direction, step × batch, units].
Array input_products(Recorder& recorder, const ops::RecurrentSizes& sizes) {
  const int64_t rows = sizes.steps * sizes.batch;
  const int64_t units = sizes.gates * sizes.hidden;
  Array x = recorder.input(ops::recurrent_input::x);
  if (x.type != DataType::f32) x = staged(recorder, x, {DataType::f32, x.shape});
  Array products = recorder.temporary({DataType::f32, {sizes.directions, rows, units}});
  Contraction work{.x = as_row_of_pixels(reshaped(recorder, x, {rows, sizes.inputs})),
                   .out = as_row_of_pixels(products)};
  work.weights = packed_weights(
      recorder, ops::recurrent_input::weights, "gates", DataType::f32, [&](const Array& weights) {
        Filters filters{weights.picked(0, 0).unsqueezed(2).unsqueezed(2).unsqueezed(2)};
        if (sizes.directions == 2) filters.starts.push_back(weights.strides[0]);
        return filters;
      });
  if (sizes.directions == 2) work.batches.push_back({.out = rows * units, .matrix = 1});
  contract(recorder, work);
  return products;
}

// Starts as an input, or as zeros, and ends as an output.
Array carried(Recorder& recorder, size_t input, size_t output) {
  const Array last = recorder.output(output);
  if (!last.present()) return {};
  Array values = staged_result(recorder, last, {DataType::f32, last.shape});
  const Array first = recorder.input(input);
  first.present() ? copy(recorder, first, values) : fill(recorder, values);
  return values;
}

void record_recurrent(Recorder& recorder, const Recurrent& op) {
  namespace in = ops::recurrent_input;
  const ops::RecurrentSizes sizes(op, recorder.request().inputs);
  const int64_t sequences = sizes.directions * sizes.batch;
  const Array bias = plain_floats(recorder, in::bias);
  const RecurrentLayer layer{
      sizes.steps,
      sizes.batch,
      sizes.directions,
      sizes.gates,
      sizes.hidden,
      sizes.width,
      sizes.place,
      op.activation,
      op.gate_activation,
      op.output_activation,
      op.gate_clip,
      op.cell_clip,
      op.projection_clip,
      ops::gate_norm_epsilon,
      op.state_quantization.empty() ? 0 : op.state_quantization.scale(),
      static_cast<float>(op.state_quantization.zero_point()),
      op.cell,
      op.direction == Direction::backward ? 1 : 0,
      op.coupling,
      op.reset_first ? 1 : 0,
      static_cast<int32_t>(bias.present() ? bias.shape[1] / (sizes.gates * sizes.hidden) : 0)};
  const Array out = recorder.output(0);
  const Dims by_input = {0, 2, 1};
  const Activation rarest{
      std::max({op.activation.kind, op.gate_activation.kind, op.output_activation.kind})};
  recorder.launch(
      {"recurrent", "recur", function_define(rarest)}, sequences * recorder.group_size(), layer,
      Plain{input_products(recorder, sizes)},
      Plain{plain_floats(recorder, in::recurrent_weights, by_input)}, Plain{bias},
      recorder.input(in::lengths), Plain{plain_floats(recorder, in::peepholes)},
      Plain{plain_floats(recorder, in::projection, by_input)},
      Plain{plain_floats(recorder, in::projection_bias)},
      Plain{plain_floats(recorder, in::norm_scales)}, Plain{carried(recorder, in::state, 1)},
      Plain{carried(recorder, in::cell, 2)},
      Plain{recorder.temporary({DataType::f32, {sequences, sizes.gates + 1, sizes.hidden}})},
      out.rank() == 2 ? out.unsqueezed(0) : out, LogFaults());
}

}  // namespace

Implementations recurrent_implementations() {
  return {recorded<Recurrent, record_recurrent>("sequences")};
}

}  // namespace foveal::opencl
