#pragma once

// From a DataType to a C++ type, and numbers into such types.

#include <cmath>
#include <limits>
#include <type_traits>

#include "core/errors.hpp"

namespace foveal {

template <class T>
inline constexpr bool is_half = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

// Calls `visitor` with a zero of the integer type.
template <class Visitor>
auto visit_integer(DataType type, const Visitor& visitor) {
  switch (type) {
    case DataType::i8: return visitor(int8_t{});
    case DataType::u8: return visitor(uint8_t{});
    case DataType::i16: return visitor(int16_t{});
    case DataType::u16: return visitor(uint16_t{});
    case DataType::i32: return visitor(int32_t{});
    case DataType::u32: return visitor(uint32_t{});
    case DataType::i64: return visitor(int64_t{});
    case DataType::u64: return visitor(uint64_t{});
    default: invalid("expected a numeric type, got {}", type);
  }
}

// The same for any numeric type or bool.
template <class Visitor>
auto visit_number(DataType type, const Visitor& visitor) {
  switch (type) {
    case DataType::f32: return visitor(float{});
    case DataType::f16: return visitor(Float16{});
    case DataType::bf16: return visitor(BFloat16{});
    case DataType::f64: return visitor(double{});
    case DataType::boolean: return visitor(bool{});
    default: return visit_integer(type, visitor);
  }
}

template <class T>
double to_double(T value) {
  if constexpr (is_half<T>) {
    return static_cast<float>(value);
  } else {
    return static_cast<double>(value);
  }
}

// Integers round toward 0 and saturate, and NaN gives 0.
template <class T, std::floating_point Real>
T from_double(Real value) {
  if constexpr (is_half<T>) {
    return T(static_cast<float>(value));
  } else if constexpr (std::is_floating_point_v<T> || std::is_same_v<T, bool>) {
    return static_cast<T>(value);
  } else {
    using Limits = std::numeric_limits<T>;
    if (value >= static_cast<Real>(Limits::max())) return Limits::max();
    if (value <= static_cast<Real>(Limits::min())) return Limits::min();
    return std::isnan(value) ? T{0} : static_cast<T>(value);
  }
}

// The real number that the element at `address` stands for, under per-tensor quantization.
double read_real(const TensorInfo& info, const std::byte* address);

// The bytes of the element nearest to `value`, in the low end of the result.
uint64_t encode_real(const TensorInfo& info, long double value);

// The nearest value that an element of this type can have.
double nearest_stored(DataType type, double value);

}  // namespace foveal
