#include "import/onnx/small_types.hpp"

#include <cmath>

namespace foveal::onnx {

namespace {

using ops::Term;
using SmallKind = SmallType::Kind;

constexpr std::array<SmallType, 12> small_types = {{
    {17, "float8e4m3fn", 8, SmallKind::nan_on_top, 3, 7},
    {18, "float8e4m3fnuz", 8, SmallKind::nan_for_negative_zero, 3, 8},
    {19, "float8e5m2", 8, SmallKind::infinite, 2, 15},
    {20, "float8e5m2fnuz", 8, SmallKind::nan_for_negative_zero, 2, 16},
    {21, "uint4", 4, SmallKind::unsigned_integer},
    {22, "int4", 4, SmallKind::signed_integer},
    {23, "float4e2m1", 4, SmallKind::finite, 1, 1},
    {24, "float8e8m0", 8, SmallKind::power_of_two, 0, 127},
    {25, "uint2", 2, SmallKind::unsigned_integer},
    {26, "int2", 2, SmallKind::signed_integer},
    {27, "float6e2m3", 6, SmallKind::finite, 3, 1},
    {28, "float6e3m2", 6, SmallKind::finite, 2, 3},
}};

constexpr int f32_mantissa_bits = 23;
constexpr int f32_exponent_mask = 0x7f800000;

// The power of two at or below each f32, once `carry` is added to its bits.
Term leading_power(const Term& x, int carry = 0) {
  const Term bits = x.apply(BitCast{DataType::i32}) + carry;
  return bits.apply(BinaryKind::bitwise_and, bits.like(f32_exponent_mask))
      .apply(BitCast{DataType::f32});
}

Term where_above(const Term& x, double limit, double replacement) {
  return x.apply(BinaryKind::greater, x.like(limit)).apply(Select{}, {x.like(replacement), x});
}

Term rounded_power(const SmallType& type, const Term& x, bool saturates,
                   ExponentRounding rounding) {
  constexpr int unit = 1 << f32_mantissa_bits;
  const Term magnitude = x.apply(UnaryKind::abs);
  const Term power = leading_power(magnitude, rounding == ExponentRounding::up        ? unit - 1
                                              : rounding == ExponentRounding::nearest ? unit / 2
                                                                                      : 0);
  // The least power is no normal f32, so all that rounds to it has the exponent of 0.
  const double least = type.lowest();
  const Term is_least = magnitude.apply(BinaryKind::less_equal, x.like(least));
  const Term limited = is_least.apply(
      Select{}, {x.like(least), where_above(power.apply(BinaryKind::maximum, x.like(least)),
                                            type.largest(), saturates ? type.largest() : NAN)});
  return x.apply(BinaryKind::equal, x).apply(Select{}, {limited, x});
}

Term rounded_float(const SmallType& type, const Term& x, bool saturates) {
  const double largest = type.largest();
  const Term magnitude = x.apply(UnaryKind::abs).apply(BinaryKind::minimum, x.like(2 * largest));
  // Adding a number whose last place is the small type's rounds to that place.
  const Term shifter =
      leading_power(magnitude).apply(BinaryKind::maximum, x.like(std::ldexp(1, 1 - type.bias))) *
      std::ldexp(1, f32_mantissa_bits - type.mantissa_bits);
  const double overflow = saturates || type.kind == SmallKind::finite ? largest
                          : type.kind == SmallKind::infinite          ? HUGE_VAL
                                                                      : NAN;
  const Term rounded =
      where_above(magnitude + shifter - shifter, largest, overflow) * x.apply(UnaryKind::sign);
  if (type.kind != SmallKind::finite && type.kind != SmallKind::nan_for_negative_zero) {
    return rounded;
  }
  // What the type lacks, NaN or a negative zero, becomes 0.
  const Term is_kept = type.kind == SmallKind::finite
                           ? rounded.apply(BinaryKind::equal, rounded)
                           : rounded.apply(BinaryKind::not_equal, x.like(0));
  return is_kept.apply(Select{}, {rounded, x.like(0)});
}

}  // namespace

DataType SmallType::carrier() const {
  return !is_integer()                  ? DataType::bf16
         : kind == Kind::signed_integer ? DataType::i8
                                        : DataType::u8;
}

float SmallType::value_of(int code) const {
  const int sign = 1 << (bits - 1);
  if (is_integer()) {
    return static_cast<float>(kind == Kind::signed_integer ? (code ^ sign) - sign : code);
  }
  if (kind == Kind::power_of_two) return code == 2 * sign - 1 ? NAN : std::ldexp(1.0f, code - bias);
  const int magnitude = code % sign;
  const int unit = 1 << mantissa_bits;
  if ((kind == Kind::nan_on_top && magnitude == sign - 1) ||
      (kind == Kind::nan_for_negative_zero && code == sign) ||
      (kind == Kind::infinite && magnitude > sign - unit)) {
    return NAN;
  }
  const int exponent = magnitude / unit;
  const float value =
      kind == Kind::infinite && magnitude == sign - unit
          ? HUGE_VALF
          : std::ldexp(static_cast<float>(magnitude % unit + (exponent > 0 ? unit : 0)),
                       std::max(exponent, 1) - bias - mantissa_bits);
  return code < sign ? value : -value;
}

float SmallType::lowest() const {
  float least = HUGE_VALF;
  for (int code = 0; code < 1 << bits; ++code) {
    if (std::isfinite(value_of(code))) least = std::min(least, value_of(code));
  }
  return least;
}

float SmallType::largest() const {
  float most = 0;
  for (int code = 0; code < 1 << bits; ++code) {
    if (std::isfinite(value_of(code))) most = std::max(most, value_of(code));
  }
  return most;
}

const SmallType* find_small_type(int64_t onnx_type) {
  for (const SmallType& type : small_types) {
    if (type.onnx_type == onnx_type) return &type;
  }
  return nullptr;
}

Term cast_to(const SmallType& type, const Term& x, bool saturates, ExponentRounding rounding) {
  if (type.is_integer()) {
    const Term raised = x.cast(DataType::i32) + -type.lowest();
    return (raised.apply(BinaryKind::bitwise_and, raised.like((1 << type.bits) - 1)) +
            type.lowest())
        .cast(type.carrier());
  }
  const Term real = x.cast(DataType::f32);
  return (type.kind == SmallKind::power_of_two ? rounded_power(type, real, saturates, rounding)
                                               : rounded_float(type, real, saturates))
      .cast(type.carrier());
}

}  // namespace foveal::onnx
