#include "cpu/engines/convolution_setup.hpp"

#include "cpu/families.hpp"

namespace foveal::cpu {

ops::MapView want_channels_last(Argument& map, Layout layout, DataType type) {
  const bool fits = map.type == type && ops::MapView(map, layout).has_contiguous_channels();
  want_type(map, type);
  if (!fits) want_order(map, channels_last_order(map.rank(), layout));
  return {map, layout};
}

ops::MapView want_even_pixels(Argument& map, Layout layout, DataType type) {
  if (!map.present()) return {};
  if (!want_channels_last(map, layout, type).has_even_pixels()) {
    want_order(map, channels_last_order(map.rank(), layout));
  }
  return {map, layout};
}

bool flatten_if_pointwise(ops::MapView& x, ops::SlidingWindow& axes,
                          std::initializer_list<ops::MapView> results) {
  const auto moves_by_one = [](const ops::SlidingAxis& axis) {
    return axis.window == 1 && axis.input == axis.output && !axis.is_padded();
  };
  if (!std::all_of(axes.begin(), axes.end(), moves_by_one) || !x.has_even_pixels()) return false;
  int64_t pixels = x.pixels();
  const auto runs_on = [&](const ops::MapView& map) {
    return map.batch_stride == pixels * map.pixel_stride();
  };
  x.stride[1] = x.pixel_stride();
  if (runs_on(x) && std::all_of(results.begin(), results.end(), runs_on)) {
    pixels *= std::exchange(x.batch, 1);
  }
  axes = {{{}, {pixels, pixels}, {}}};
  return true;
}

ConvolutionSetup::ConvolutionSetup(Request& request)
    : op(request.options<Convolution>()),
      axes(ops::sliding_window(op, request.inputs)),
      epilogue(isa_of(request), op.activation),
      has_bias(request.inputs[in::bias].present()),
      has_residual(request.inputs[in::residual].present()),
      out(want_even_pixels(request.outputs[0], op.layout)),
      residual(want_even_pixels(request.inputs[in::residual], op.layout)),
      out_stride(out.pixel_stride()),
      residual_stride(residual.pixel_stride()) {
  for (const size_t input : {in::weights, in::bias, in::scale}) {
    want_f32(request.inputs[input]);
    want_dense(request.inputs[input]);
  }
}

}  // namespace foveal::cpu
