#include "foveal/ops/convolution.hpp"
#include "foveal/ops/pooling.hpp"
#include "opencl/engines/copy.hpp"
#include "opencl/engines/epilogue.hpp"
#include "opencl/engines/lines.hpp"
#include "opencl/families.hpp"
#include "ops/convolution.hpp"
#include "ops/pooling.hpp"
#include "tables/integers.hpp"

namespace foveal::opencl {
namespace {

// As in kernels/window.cl.
struct Bundles {
  Divisor bundles;
  Divisor pixels;
  int64_t items;
  int32_t lanes;
  int32_t channels_last;

  Bundles(const Array& out, int32_t item_lanes)
      : bundles(ceil_div(out.shape[1], item_lanes)),
        pixels(out.shape.slice(2, 5).product()),
        items(out.shape[0] * bundles.value * pixels.value),
        lanes(item_lanes),
        channels_last(out.strides[1] == 1 ? 1 : 0) {}
};

bool is_depthwise(const Request& request) {
  const Shape& weights = request.inputs[ops::convolution_input::weights].shape;
  // Many filters on one channel are better as a product.
  return weights[1] == 1 && (options_within<Convolution>(request)->groups > 1 || weights[0] == 1);
}

bool is_byte_depthwise(const Request& request) {
  return is_byte_product(request) && is_depthwise(request);
}

void record_depthwise(Recorder& recorder, const Convolution& op) {
  namespace in = ops::convolution_input;
  const Request& request = recorder.request();
  const ops::SlidingWindow window = ops::sliding_window(op, request.inputs);
  const Array x = recorder.input(in::x).stored().as_maps(op.layout);
  const Array out = recorder.output().stored().as_maps(op.layout);
  const TensorInfo by_tap(is_float(x.type) ? x.type : request.inputs[in::weights].type,
                          {window[0].window, window[1].window, window[2].window, out.shape[1]});
  const Array weights =
      recorder.derived(in::weights, "by tap", by_tap, [&](const Array& from, const Array& to) {
        copy(recorder, from.stored().as_maps(Layout::nchw).picked(1, 0).permuted({1, 2, 3, 0}), to);
      });
  const Epilogue epilogue = request.op.as<Quantized>() != nullptr
                                ? Epilogue::of_bytes(recorder, false)
                                : Epilogue{{op.activation},
                                           plain_floats(recorder, in::scale),
                                           plain_floats(recorder, in::bias)};
  const int64_t multiplier = out.shape[1] / op.groups;
  const bool is_usual =
      by_tap.shape.slice(0, 3) == Shape{1, 3, 3} && !window[0].is_padded() && multiplier == 1 &&
      x.strides[1] == 1 &&
      (x.shape[1] | x.strides[0] | x.strides[2] | x.strides[3] | x.strides[4]) % 4 == 0;
  const Bundles bundles(out, multiplier == 1 ? 4 : 1);
  const WindowAxes axes(window);
  recorder.launch({"depthwise", "depthwise", epilogue.defines(x.type), 0, axes.reach()},
                  bundles.items, bundles, axes, x, weights, out,
                  recorder.input(in::residual).as_maps(op.layout), Plain{epilogue.scales},
                  Plain{epilogue.biases}, Plain{epilogue.zero_points}, epilogue.constants,
                  Divisor(multiplier), is_usual);
}

template <class... Args>
void launch_pooling(Recorder& recorder, const Pooling& op, const char* kernel,
                    const Args&... arguments) {
  const Array x = recorder.input(0).stored().as_maps(op.layout);
  const Array out = recorder.output().stored().as_maps(op.layout);
  const Bundles bundles(out, op.indices ? 1 : 4);
  const WindowAxes axes(ops::sliding_window(op, recorder.request().inputs[0]));
  recorder.launch({"pooling", kernel, op.indices ? "" : one_type_define({x.type}), 0, axes.reach()},
                  bundles.items, bundles, axes, x, out, arguments...);
}

void record_pooling(Recorder& recorder, const Pooling& op) {
  if (op.indices) {
    return launch_pooling(recorder, op, "pool_with_indices", recorder.output(1).as_maps(op.layout));
  }
  launch_pooling(recorder, op, "pool", op.kind, op.count_padding);
}

void record_byte_average(Recorder& recorder, const Pooling& op) {
  const Request& request = recorder.request();
  launch_pooling(recorder, op, "average_bytes", op.count_padding, mean_ratio(request),
                 request.inputs[0].quantization.zero_point(),
                 request.outputs[0].quantization.zero_point());
}

bool pools_whole_maps(const Request& request) {
  const auto& op = request.options<Pooling>();
  const ops::SlidingWindow window = ops::sliding_window(op, request.inputs[0]);
  return op.kind != PoolingKind::l2 && !op.indices &&
         std::all_of(window.begin(), window.end(), [](const ops::SlidingAxis& axis) {
           return axis.window == axis.input && axis.output == 1 && !axis.is_padded();
         });
}

void record_global_pooling(Recorder& recorder, const Pooling& op) {
  const Array x = recorder.input(0).stored().as_maps(op.layout);
  const LineForm form(x, {false, false, true, true, true}, false);
  reduce_lines(recorder, form.input(recorder, x),
               form.result(recorder, recorder.output().stored().as_maps(op.layout)), {},
               op.kind == PoolingKind::max ? ReduceKind::max : ReduceKind::mean);
}

}  // namespace

Implementations sliding_implementations() {
  return {recorded<Convolution, record_depthwise>("depthwise", is_depthwise),
          recorded_quantized<Convolution, record_depthwise, is_byte_depthwise>("8-bit depthwise")
              .with_priority(1),
          recorded<Pooling, record_global_pooling>("reduction", pools_whole_maps),
          recorded<Pooling, record_pooling>("sliding"),
          recorded_quantized<Pooling, record_byte_average, is_byte_average>("8-bit")};
}

}  // namespace foveal::opencl
