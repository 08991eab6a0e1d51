#pragma once

#include <cstdint>
#include <string_view>

#include "foveal/export.hpp"

namespace foveal {

/// The type of a tensor's elements. A quantized tensor has an integer type and a Quantization.
enum class DataType : uint8_t {
  none,  ///< An optional input that is left out.
  f32,
  f16,
  bf16,
  f64,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  boolean,   ///< One byte, 0 or 1.
  keypoint,  ///< A KeyPoint.
};

/// An IEEE 754 half-precision number. Conversion rounds to nearest, ties to even.
struct FOVEAL_API Float16 {
  uint16_t bits = 0;

  Float16() = default;
  explicit Float16(float value);
  explicit operator float() const;
};

/// The upper half of a float. Conversion rounds to nearest, ties to even.
struct FOVEAL_API BFloat16 {
  uint16_t bits = 0;

  BFloat16() = default;
  explicit BFloat16(float value);
  explicit operator float() const;
};

struct KeyPoint {
  int32_t x;
  int32_t y;
  float strength;
  float scale;
  float orientation;
  int32_t tracking_status;  ///< 0 once a tracker has lost the point.
  float error;
};

/// The DataType of a C++ type.
template <class T>
inline constexpr DataType data_type_of = DataType::none;
/// \cond
template <>
inline constexpr DataType data_type_of<float> = DataType::f32;
template <>
inline constexpr DataType data_type_of<Float16> = DataType::f16;
template <>
inline constexpr DataType data_type_of<BFloat16> = DataType::bf16;
template <>
inline constexpr DataType data_type_of<double> = DataType::f64;
template <>
inline constexpr DataType data_type_of<int8_t> = DataType::i8;
template <>
inline constexpr DataType data_type_of<uint8_t> = DataType::u8;
template <>
inline constexpr DataType data_type_of<int16_t> = DataType::i16;
template <>
inline constexpr DataType data_type_of<uint16_t> = DataType::u16;
template <>
inline constexpr DataType data_type_of<int32_t> = DataType::i32;
template <>
inline constexpr DataType data_type_of<uint32_t> = DataType::u32;
template <>
inline constexpr DataType data_type_of<int64_t> = DataType::i64;
template <>
inline constexpr DataType data_type_of<uint64_t> = DataType::u64;
template <>
inline constexpr DataType data_type_of<bool> = DataType::boolean;
template <>
inline constexpr DataType data_type_of<KeyPoint> = DataType::keypoint;
/// \endcond

constexpr bool is_float(DataType type) { return type >= DataType::f32 && type <= DataType::f64; }
constexpr bool is_integer(DataType type) { return type >= DataType::i8 && type <= DataType::u64; }
/// Bytes per element.
FOVEAL_API int64_t size_of(DataType type);
FOVEAL_API std::string_view to_string(DataType type);

}  // namespace foveal
