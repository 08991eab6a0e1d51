#pragma once

// Functions of single pixels, channel by channel. They take u8, u16, i16 and f32 images. Integer
// results round half to even and saturate. Each can run in place where the types agree.

#include <limits>
#include <optional>

#include "foveal/vision/image.hpp"

namespace foveal::vision {

enum class ArithmeticKind {
  add,
  subtract,
  absolute_difference,
  multiply,
  minimum,
  maximum,
  bitwise_and,
  bitwise_or,
  bitwise_xor,
};

/// Inputs: a and b, of one shape. Beside an image, the other may also be a number, a number for
/// each channel, or an image of one channel, such as a mask. Bitwise operators need one integer
/// type throughout, and take the low bits of numbers.
struct Arithmetic {
  static constexpr std::string_view name = "vision.arithmetic";
  ArithmeticKind kind = ArithmeticKind::add;
  /// For multiply: a factor of the product.
  float scale = 1;
  /// Of the result. By default the narrowest that holds the types of the inputs that are images.
  DataType type = DataType::none;

  FOVEAL_OPTIONS(kind, scale, type)
};

/// Input: an integer image.
struct BitwiseNot {
  static constexpr std::string_view name = "vision.bitwise_not";
};

/// alpha·a + beta·b + gamma. Inputs: as for Arithmetic.
struct AddWeighted {
  static constexpr std::string_view name = "vision.add_weighted";
  float alpha = 0.5f;
  float beta = 0.5f;
  float gamma = 0;
  /// As in Arithmetic.
  DataType type = DataType::none;

  FOVEAL_OPTIONS(alpha, beta, gamma, type)
};

enum class AccumulateKind {
  sum,       ///< total + x
  squared,   ///< total + x² / 2^shift, with the quotient rounded down for an integer total
  weighted,  ///< (1 − alpha)·total + alpha·x
};

/// Inputs: an image, and the total so far. The output is the new total, of the same type.
struct Accumulate {
  static constexpr std::string_view name = "vision.accumulate";
  AccumulateKind kind = AccumulateKind::sum;
  float alpha = 0.5f;
  int shift = 0;

  FOVEAL_OPTIONS(kind, alpha, shift)
};

enum class ThresholdKind {
  binary,            ///< true_value above the threshold, and false_value elsewhere
  binary_inverted,   ///< The other way round.
  range,             ///< true_value from the threshold to `upper`, both included
  truncate,          ///< The threshold above it, and the pixel elsewhere.
  to_zero,           ///< The pixel above the threshold, and 0 elsewhere.
  to_zero_inverted,  ///< The other way round.
};

/// Input: an image. The output has its type.
struct Threshold {
  static constexpr std::string_view name = "vision.threshold";
  float threshold = 127;
  /// By default the greatest value of an integer type, and 255 for f32.
  std::optional<float> true_value = {};
  ThresholdKind kind = ThresholdKind::binary;
  float false_value = 0;
  float upper = std::numeric_limits<float>::infinity();

  FOVEAL_OPTIONS(threshold, true_value, kind, false_value, upper)
};

/// table[pixel + offset], with the index held within the table. Inputs: a u8, u16 or i16 image, and
/// a 1-D table of u8, u16, i16 or f32, which for a u8 image has 256 entries.
struct Lookup {
  static constexpr std::string_view name = "vision.lookup";
  /// For 16-bit images.
  int offset = 0;

  FOVEAL_OPTIONS(offset)
};

/// The length of a gradient. Inputs: dx and dy, both i16, i32 or f32. The output has their type.
struct Magnitude {
  static constexpr std::string_view name = "vision.magnitude";
  Norm norm = Norm::l2;

  FOVEAL_OPTIONS(norm)
};

/// The direction of a gradient, from the x axis towards the y axis. Inputs: as for Magnitude.
///
/// From f32 it is f32 radians. From integers it is u8: 256 steps to the turn, or if not
/// `is_signed`, degrees from 0 to 179.
struct Phase {
  static constexpr std::string_view name = "vision.phase";
  /// If not, opposite directions are one.
  bool is_signed = true;

  FOVEAL_OPTIONS(is_signed)
};

enum class Overflow { saturate, wrap };

/// Changes the type, among u8, u16, i16, i32 and f32. Input: an image.
struct ConvertDepth {
  static constexpr std::string_view name = "vision.convert_depth";
  DataType type = DataType::f32;
  /// pixel·scale + offset, in f32.
  float scale = 1;
  float offset = 0;
  /// Or, between integers: bits to the left, or if negative to the right.
  int shift = 0;
  /// Wrapping is for integers, without a scale or an offset.
  Overflow overflow = Overflow::saturate;

  FOVEAL_OPTIONS(type, scale, offset, shift, overflow)
};

inline Tensor arithmetic(const Tensor& a, const Tensor& b, const Arithmetic& options,
                         const Device& device = {}) {
  return compute(options, {a, b}, device)[0];
}

inline Tensor bitwise_not(const Tensor& image, const Device& device = {}) {
  return compute(BitwiseNot{}, {image}, device)[0];
}

inline Tensor add_weighted(const Tensor& a, const Tensor& b, const AddWeighted& options = {},
                           const Device& device = {}) {
  return compute(options, {a, b}, device)[0];
}

/// Updates `total` where it is.
inline void accumulate(const Tensor& image, const Tensor& total, const Accumulate& options = {},
                       const Device& device = {}) {
  compute_into(options, {image, total}, {total}, device);
}

inline Tensor threshold(const Tensor& image, const Threshold& options, const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

inline Tensor lookup(const Tensor& image, const Tensor& table, const Lookup& options = {},
                     const Device& device = {}) {
  return compute(options, {image, table}, device)[0];
}

inline Tensor magnitude(const Tensor& dx, const Tensor& dy, const Magnitude& options = {},
                        const Device& device = {}) {
  return compute(options, {dx, dy}, device)[0];
}

inline Tensor phase(const Tensor& dx, const Tensor& dy, const Phase& options = {},
                    const Device& device = {}) {
  return compute(options, {dx, dy}, device)[0];
}

inline Tensor convert_depth(const Tensor& image, const ConvertDepth& options,
                            const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

}  // namespace foveal::vision
