#pragma once

// A complex tensor is a float one whose last axis has size 2: the real part, and the imaginary.

#include "foveal/ops/convolution.hpp"

namespace foveal {

/// The discrete Fourier transform along an axis of any length. The inverse divides by the length.
/// Input: a complex tensor, or a real one with a last axis of size 1. The output is complex.
struct Fft {
  static constexpr std::string_view name = "fft";
  /// Among all the axes, so that the default is the one before the parts'.
  int axis = -2;
  bool inverse = false;

  FOVEAL_OPTIONS(axis, inverse)
};

/// The same along two axes.
struct Fft2 {
  static constexpr std::string_view name = "fft2";
  std::array<int, 2> axes = {-3, -2};
  bool inverse = false;

  FOVEAL_OPTIONS(axes, inverse)
};

/// Inputs: two complex tensors, which broadcast.
struct ComplexMultiply {
  static constexpr std::string_view name = "complex_multiply";
};

/// A 2-D convolution by way of the FFT, whose time hardly depends on the kernel's size. Its error
/// is relative to the largest result, and a NaN spoils them all. Inputs: x, weights, an optional
/// bias.
struct FftConvolution {
  static constexpr std::string_view name = "fft_convolution";
  /// Its dilations must be 1.
  Convolution convolution = {};

  FOVEAL_OPTIONS(convolution)
};

inline Tensor fft(const Tensor& x, const Fft& options = {}, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor fft2(const Tensor& x, const Fft2& options = {}, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor complex_multiply(const Tensor& a, const Tensor& b, const Device& device = {}) {
  return compute(ComplexMultiply{}, {a, b}, device)[0];
}

inline Tensor fft_convolution(const Tensor& x, const Tensor& weights, const Tensor& bias = {},
                              const Convolution& options = {}, const Device& device = {}) {
  return compute(FftConvolution{options}, {x, weights, bias}, device)[0];
}

}  // namespace foveal
