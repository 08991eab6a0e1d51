#pragma once

#include "core/kernel.hpp"
#include "cpu/engines/activation_pass.hpp"
#include "ops/convolution.hpp"

namespace foveal::cpu {

namespace in = ops::convolution_input;

// Of that type, with contiguous channels, staged if it is not.
ops::MapView want_channels_last(Argument& map, Layout layout, DataType type = DataType::f32);
// The same, and with evenly spaced pixels.
ops::MapView want_even_pixels(Argument& map, Layout layout, DataType type = DataType::f32);

// Of a map that a float kernel reads or writes: bf16 if it is that and the CPU has products of
// those, and otherwise f32.
DataType map_type(const Request& request, const TensorInfo& map);

// What Winograd's and depthwise kernels start from: maps of map_type() with their channels last,
// dense weights, and a result and residual whose pixels are evenly spaced.
struct ConvolutionSetup {
  explicit ConvolutionSetup(Request& request);

  Convolution op;
  ops::SlidingWindow axes;
  ActivationPass activation;
  bool has_bias;
  ops::MapView x;
  ops::MapView out;
  ops::MapView residual;
};

}  // namespace foveal::cpu
