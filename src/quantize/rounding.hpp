#pragma once

// From a layer's float weights to signed bytes, with a scale for each output.

#include "foveal/device.hpp"
#include "foveal/tensor.hpp"

namespace foveal::quantizer {

// The outputs of a layer, or of one of its groups. The spans and tensors are the caller's.
struct WeightRows {
  // f32 [outputs, depth].
  Tensor real;
  // i8, likewise.
  Tensor stored;
  std::span<float> scales;
  // It takes up the mean of the error.
  std::span<float> bias;

  WeightRows part(int64_t begin, int64_t end) const {
    return {real.sliced(0, begin, end), stored.sliced(0, begin, end),
            scales.subspan(begin, end - begin), bias.subspan(begin, end - begin)};
  }
};

// Sets the scales. With an `input_scale`, they leave room for the bias among the i32 sums.
void choose_scales(const WeightRows& rows, float input_scale = 0);

// `means` has that of each weight's input, or is empty.
void round_to_nearest(const WeightRows& rows, std::span<const float> means = {});

// Fits the layer, on the inputs that it `gets` in the quantized model, to what it gives in the
// float one, where those are `exact`. Both are f32 [depth, places], and are overwritten.
void round_to_fit(const WeightRows& rows, const Tensor& gets, const Tensor& exact,
                  float input_scale, const Device& device);

}  // namespace foveal::quantizer
