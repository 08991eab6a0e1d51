#pragma once

// What the tables hand to kernels. Plain data, so that code for any instruction set may include it.

#include "foveal/data_type.hpp"

namespace foveal {

// A function of the elements of a and b, with the parameters p.
struct PixelMap {
  enum class Function {
    // These are computed in f32, and take any types.
    scale,                // p0·a + p1
    weighted_sum,         // p0·a + p1·b + p2
    product,              // p0·a·b
    add_square,           // b + p0·a², with the product rounded down if p1 is 1
    absolute_difference,  //
    minimum,              //
    maximum,              //
    l1,                   //
    l2,                   //
    phase,                // p0·turns, rounded if p2 is 1, and modulo p1
    stretch,              // (a − p0) / p1 · p2 + p3
    choose,               // p2 where a is from p0 to p1, else p3. NaN for either stands for a
    // Between integers: a·2^p0, rounded down, and wrapped if p1 is 1.
    shift,
    // These take one integer type throughout, and count bytes.
    bitwise_and,
    bitwise_or,
    bitwise_xor,
    bitwise_not,
  };

  Function function;
  float p[4] = {};
  DataType a = DataType::none;
  DataType b = DataType::none;
  DataType out = DataType::none;
};

// What becomes of a sum in f32.
struct FloatFinish {
  DataType type = DataType::f32;
  float factor = 1;
  // If not 1. Unlike a reciprocal, it keeps exact halves exact.
  float divisor = 1;
  float offset = 0;
};

// What becomes of a sum in 16 bits: it is kept, or (sum + bias) × multiplier / 2^(16 + shift) is
// stored as a byte.
struct WordFinish {
  uint16_t multiplier = 0;
  uint16_t bias = 0;
  int shift = 0;

  bool keeps_words() const { return multiplier == 0; }
};

// How the products of words are formed.
enum class WordProduct { ones, low, high };

// Colour weights are in units of 2^−20.
inline constexpr int color_bits = 20;

// bias + Σ weight × channel, over the first three channels. Weights are below 1.
struct ChannelWeights {
  int32_t weights[3];
  int32_t bias;
};

// Of the two chroma values, less 128, each tints one outer channel, and both tint green.
struct YuvWeights {
  uint8_t black;
  int32_t luma;
  int32_t own[2];
  int32_t green[2];
  // Whether the first value tints the last channel.
  bool swap;
};

// Between RGB and HSV or Lab. It is computed in f32 without fused products, so that every device
// gives the same bits.
struct ColorSpaceMap {
  enum class Kind : int32_t { to_hsv, from_hsv, to_lab, from_lab };

  Kind kind;
  // Between linear RGB and XYZ as shares of white's. From bytes, it is in whole 4096ths.
  float matrix[3][3] = {};
  // s^0.8 from 0.3 to 1, within 1e-5 and with the highest power first. sRGB's t^2.4 is t²·√t^0.8.
  float power[6] = {0.106755912f,  -0.433223099f, 0.754121184f,
                    -0.798875093f, 1.33537543f,   0.0358566046f};
};

// A pixel of a bilateral filter's disk. It weighs 2^(exponent + factor × difference²).
struct BilateralTap {
  // From the window's corner.
  int32_t row;
  int32_t column;
  float exponent;
};

// Rounds factors[0]·a + factors[1]·b + factors[2], or for a product (a − factors[0])·(b −
// factors[1])·factors[2]. Then it adds the zero point, and clamps.
struct IntegerBlend {
  bool is_product;
  float factors[3];
  int32_t zero_point;
  int32_t low;
  int32_t high;
};

}  // namespace foveal
