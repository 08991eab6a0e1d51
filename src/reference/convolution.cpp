#include "ops/convolution.hpp"
#include "reference/families.hpp"
#include "reference/maps.hpp"

namespace foveal::reference {

namespace {

void run_convolution(const Convolution& op, const Call& call) {
  namespace in = ops::convolution_input;
  const Array x = call.read(in::x);
  const Array weights = call.read(in::weights);
  const Array bias = call.read(in::bias);
  const Array residual = call.read(in::residual);
  const Array scale = call.read(in::scale);
  const ops::SlidingWindow axes = ops::sliding_window(op, call.inputs());
  Array result(call.output_shape());
  const MapIndex at_x(x.shape, op.layout);
  const MapIndex at_weights(weights.shape, Layout::nchw);
  const MapIndex at_result(result.shape, op.layout);
  const int64_t group_inputs = weights.shape[1];
  for_each_index(at_result.shape(), [&](const Dims& index) {
    const int64_t filter = index[1];
    const int64_t group = filter / (weights.shape[0] / op.groups);
    double sum = 0;
    for_each_tap(axes, index, [&](const int64_t* tap, const int64_t* pixel, bool inside) {
      for (int64_t c = 0; inside && c < group_inputs; ++c) {
        sum += x.values[at_x(index[0], group * group_inputs + c, pixel)] *
               weights.values[at_weights(filter, c, tap)];
      }
    });
    if (scale.present()) sum *= scale.values[filter];
    if (bias.present()) sum += bias.values[filter];
    if (residual.present()) sum += residual.values[at_result(index)];
    result.values[at_result(index)] = activate(op.activation, sum);
  });
  call.write(result);
}

void run_deconvolution(const Deconvolution& op, const Call& call) {
  const Array x = call.read(0);
  const Array weights = call.read(1);
  const Array bias = call.read(2);
  const ops::SlidingWindow axes = ops::sliding_window(op, call.inputs());
  Array result(call.output_shape());
  const MapIndex at_x(x.shape, op.layout);
  const MapIndex at_weights(weights.shape, Layout::nchw);
  const MapIndex at_result(result.shape, op.layout);
  for_each_index(at_x.shape(), [&](const Dims& index) {
    const int64_t first_filter = index[1] / (weights.shape[0] / op.groups) * weights.shape[1];
    for_each_tap(axes, index, [&](const int64_t* tap, const int64_t* pixel, bool inside) {
      for (int64_t f = 0; inside && f < weights.shape[1]; ++f) {
        result.values[at_result(index[0], first_filter + f, pixel)] +=
            x.values[at_x(index)] * weights.values[at_weights(index[1], f, tap)];
      }
    });
  });
  for_each_index(at_result.shape(), [&](const Dims& index) {
    double& value = result.values[at_result(index)];
    value = activate(op.activation, value + (bias.present() ? bias.values[index[1]] : 0));
  });
  call.write(result);
}

}  // namespace

Implementations convolution_references() {
  return {meaning<Convolution, run_convolution>(), meaning<Deconvolution, run_deconvolution>()};
}

}  // namespace foveal::reference
