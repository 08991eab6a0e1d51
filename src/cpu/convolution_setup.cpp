#include "cpu/convolution_setup.hpp"

#include "cpu/families.hpp"

namespace foveal::cpu {

ops::MapView want_channels_last(Argument& map, Layout layout) {
  const bool fits =
      map.type == DataType::f32 && ops::MapView(map, layout).has_contiguous_channels();
  want_f32(map);
  if (!fits) want_order(map, channels_last_order(map.rank(), layout));
  return {map, layout};
}

ops::MapView want_even_pixels(Argument& map, Layout layout) {
  if (!map.present()) return {};
  if (!want_channels_last(map, layout).has_even_pixels()) {
    want_order(map, channels_last_order(map.rank(), layout));
  }
  return {map, layout};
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
