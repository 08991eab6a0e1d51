#pragma once

#include "foveal/operator.hpp"

namespace foveal {

/// α and β are Unary::alpha and Unary::beta.
enum class UnaryKind {
  identity,
  relu,
  clip,              ///< min(max(x, α), β)
  leaky_relu,        ///< x, or α·x below 0
  thresholded_relu,  ///< x above α, or else 0
  elu,               ///< x, or α·(eˣ − 1) below 0
  sigmoid,
  hard_sigmoid,  ///< α·x + β, clipped to [0, 1]
  tanh,
  silu,        ///< x·sigmoid(x)
  hard_swish,  ///< x·(x/6 + ½), the latter clipped to [0, 1]
  gelu,
  gelu_tanh,  ///< GELU's tanh approximation
  softplus,
  softsign,
  mish,
  linear,  ///< α·x + β
  abs,
  negate,
  sign,
  square,
  sqrt,
  rsqrt,
  reciprocal,
  exp,
  log,
  erf,
  floor,
  ceil,
  round,  ///< Ties go to even.
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  asinh,
  acosh,
  atanh,
  expm1,  ///< eˣ − 1, accurate near 0
  log1p,  ///< log(1 + x), accurate near 0
};

/// A function of each element. Input: x, of a float type. Integers take identity, relu, abs,
/// negate, sign and square. It can run in place.
struct Unary {
  static constexpr std::string_view name = "unary";
  UnaryKind kind = UnaryKind::identity;
  float alpha = 0;
  float beta = 0;

  FOVEAL_OPTIONS(kind, alpha, beta)
};

/// A Unary that another operator applies to its result.
using Activation = Unary;

enum class BinaryKind {
  add,
  subtract,
  multiply,
  divide,  ///< Integers round toward 0, and give 0 where the divisor is 0.
  minimum,
  maximum,
  squared_difference,
  prelu,  ///< a, or a·b where a is below 0
  power,
  remainder,  ///< With the divisor's sign, as in Python.
  fmod,       ///< With the dividend's sign, as in C.
  equal,
  not_equal,
  less,
  less_equal,
  greater,
  greater_equal,
  bitwise_and,
  bitwise_or,
  bitwise_xor,  ///< On bool, these three are the logical operators.
  shift_left,
  shift_right,
};

/// A function of each pair of elements, broadcast as in NumPy. Inputs: a and b, of one type.
/// Comparisons give bool. Integers wrap. It can run in place.
struct Binary {
  static constexpr std::string_view name = "binary";
  BinaryKind kind = BinaryKind::add;
  /// For float results.
  Activation activation = {};

  FOVEAL_OPTIONS(kind, activation)
};

/// `condition ? a : b`, broadcast as in NumPy. Inputs: a bool condition, and a and b of one type.
struct Select {
  static constexpr std::string_view name = "select";
};

/// Converts each element. Input: x.
///
/// To a quantized type it rounds half to even and saturates. From a float to a plain integer it
/// rounds toward 0 and saturates, with NaN as 0. Between plain integers it wraps.
struct Cast {
  static constexpr std::string_view name = "cast";
  DataType type = DataType::f32;
  Quantization quantization = {};

  FOVEAL_OPTIONS(type, quantization)
};

/// The same bits as another type of the same size, which is not bool. Input: x, not quantized.
struct BitCast {
  static constexpr std::string_view name = "bit_cast";
  DataType type = DataType::f32;

  FOVEAL_OPTIONS(type)
};

FOVEAL_API std::string_view to_string(UnaryKind kind);
FOVEAL_API std::string_view to_string(BinaryKind kind);

inline Tensor unary(const Tensor& x, const Unary& options, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor binary(const Tensor& a, const Tensor& b, const Binary& options,
                     const Device& device = {}) {
  return compute(options, {a, b}, device)[0];
}

inline Tensor cast(const Tensor& x, const Cast& options, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor bit_cast(const Tensor& x, const BitCast& options, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

inline Tensor select(const Tensor& condition, const Tensor& a, const Tensor& b,
                     const Device& device = {}) {
  return compute(Select{}, {condition, a, b}, device)[0];
}

}  // namespace foveal
