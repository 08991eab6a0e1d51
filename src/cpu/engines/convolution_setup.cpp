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

DataType map_type(const Request& request, const TensorInfo& map) {
  return map.type == DataType::bf16 && has_bf16_products(full_isa_of(request)) ? map.type
                                                                               : DataType::f32;
}

ConvolutionSetup::ConvolutionSetup(Request& request)
    : op(request.options<Convolution>()),
      axes(ops::sliding_window(op, request.inputs)),
      activation(isa_of(request), op.activation),
      has_bias(request.inputs[in::bias].present()),
      x(want_channels_last(request.inputs[in::x], op.layout,
                           map_type(request, request.inputs[in::x]))),
      out(want_even_pixels(request.outputs[0], op.layout, map_type(request, request.outputs[0]))),
      residual(want_even_pixels(request.inputs[in::residual], op.layout,
                                map_type(request, request.inputs[in::residual]))) {
  want_dense(request.inputs[in::weights]);
  for (const size_t input : {in::bias, in::scale}) {
    want_f32(request.inputs[input]);
    want_dense(request.inputs[input]);
  }
}

}  // namespace foveal::cpu
