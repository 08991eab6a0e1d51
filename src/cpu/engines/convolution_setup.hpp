#pragma once

#include "core/kernel.hpp"
#include "cpu/engines/epilogue.hpp"
#include "ops/convolution.hpp"

namespace foveal::cpu {

namespace in = ops::convolution_input;

// Of that type, with contiguous channels, staged if it is not.
ops::MapView want_channels_last(Argument& map, Layout layout, DataType type = DataType::f32);
// The same, and with evenly spaced pixels.
ops::MapView want_even_pixels(Argument& map, Layout layout, DataType type = DataType::f32);

// A 1×1 convolution need not know where rows end, and bands can then have any size. Its images run
// on too, if they do in the input and in all the `results`. Returns whether it is such a
// convolution.
bool flatten_if_pointwise(ops::MapView& x, ops::SlidingWindow& axes,
                          std::initializer_list<ops::MapView> results);

// What every float convolution kernel starts from: f32 throughout, dense weights, and a result and
// residual whose pixels are evenly spaced. The input's strides are left to the kernel.
struct ConvolutionSetup {
  explicit ConvolutionSetup(Request& request);

  // Null where there is none.
  const float* bias(const RunContext& context, int64_t channel) const {
    return has_bias ? context.input<float>(in::bias) + channel : nullptr;
  }
  const float* residual_at(const RunContext& context, int64_t image, int64_t pixel,
                           int64_t channel) const {
    return has_residual ? context.input<float>(in::residual) + image * residual.batch_stride +
                              pixel * residual_stride + channel
                        : nullptr;
  }
  float* out_at(const RunContext& context, int64_t image, int64_t pixel, int64_t channel) const {
    return context.output<float>() + image * out.batch_stride + pixel * out_stride + channel;
  }

  Convolution op;
  ops::SlidingWindow axes;
  Epilogue epilogue;
  bool has_bias;
  bool has_residual;
  ops::MapView out;
  ops::MapView residual;
  // Between pixels.
  int64_t out_stride;
  int64_t residual_stride;
};

}  // namespace foveal::cpu
