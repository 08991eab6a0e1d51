#pragma once

// ONNX's floats of 8 bits and fewer, and its integers of 4 and 2. Their values are held in a wider
// type, the carrier, and what converts to them rounds as they do.

#include <string_view>

#include "ops/term.hpp"

namespace foveal::onnx {

struct SmallType {
  enum class Kind {
    unsigned_integer,
    signed_integer,
    // Floats, by what they have beside finite numbers.
    finite,
    nan_on_top,
    nan_for_negative_zero,
    infinite,
    // No sign, no mantissa and no zero.
    power_of_two,
  };

  int onnx_type;
  std::string_view name;
  int bits;
  Kind kind;
  int mantissa_bits = 0;
  int bias = 0;

  bool is_integer() const { return kind <= Kind::signed_integer; }
  DataType carrier() const;
  // What a pattern of its bits stands for.
  float value_of(int code) const;
  float lowest() const;
  float largest() const;
};

// Null for any other type.
const SmallType* find_small_type(int64_t onnx_type);

enum class ExponentRounding { up, down, nearest };

// As Cast converts: integers wrap, and floats round half to even.
ops::Term cast_to(const SmallType& type, const ops::Term& x, bool saturates = true,
                  ExponentRounding rounding = ExponentRounding::up);

}  // namespace foveal::onnx
