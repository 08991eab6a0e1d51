#pragma once

#include "foveal/operator.hpp"

namespace foveal {

/// exp(β·x) / Σ exp(β·x) along an axis, or its logarithm. Input: x, in f32, f16, bf16 or q8.
///
/// −∞ gives 0. A NaN, a +∞ or a row of only −∞ gives a row of NaN. It can run in place.
struct Softmax {
  static constexpr std::string_view name = "softmax";
  int axis = -1;
  float beta = 1;
  bool log = false;
  /// For q8. The default is scale 1/256 from 0 up, or for the logarithm 1/16 from 0 down.
  Quantization output_quantization = {};

  FOVEAL_OPTIONS(axis, beta, log, output_quantization)
};

inline Tensor softmax(const Tensor& x, const Softmax& options = {}, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor log_softmax(const Tensor& x, Softmax options = {}, const Device& device = {}) {
  options.log = true;
  return softmax(x, options, device);
}

}  // namespace foveal
