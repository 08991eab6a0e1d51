#pragma once

#include "foveal/operator.hpp"
#include "foveal/ops/elementwise.hpp"

namespace foveal {

/// activation(α·a·b + β·bias + residual), with leading axes broadcast as in NumPy.
///
/// Inputs: a [..., M, K]; b [..., K, N]; then, each optional, a bias and a residual that broadcast
/// to the result. f32, f16 or bf16, all of one type, but that b may have 16 bits beside f32.
struct MatMul {
  static constexpr std::string_view name = "matmul";
  bool transpose_a = false;
  bool transpose_b = false;
  float alpha = 1;
  float beta = 1;
  Activation activation = {};

  FOVEAL_OPTIONS(transpose_a, transpose_b, alpha, beta, activation)
};

inline Tensor matmul(const Tensor& a, const Tensor& b, const Tensor& bias = {},
                     const MatMul& options = {}, const Device& device = {}) {
  return compute(options, {a, b, bias}, device)[0];
}

/// x [..., inputs] times the transpose of weights [outputs, inputs], plus bias [outputs].
inline Tensor fully_connected(const Tensor& x, const Tensor& weights, const Tensor& bias = {},
                              const Device& device = {}) {
  return matmul(x, weights, bias, {.transpose_b = true}, device);
}

}  // namespace foveal
