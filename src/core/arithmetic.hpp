#pragma once

#include <cstdint>

#include "core/errors.hpp"

namespace foveal {

inline int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) invalid("the size {} x {} is too large", a, b);
  return product;
}

inline int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) invalid("the size {} + {} is too large", a, b);
  return sum;
}

// For a >= 0 and b > 0.
constexpr int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

// The remainder in [0, b), for b > 0.
constexpr int64_t modulo(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }

// Counts a negative axis from the end, and checks the range.
inline int resolve_axis(int64_t axis, int rank, std::string_view argument = "axis") {
  if (axis < -rank || axis >= rank) {
    invalid("{}: expected one of {} axes, got {}", argument, rank, axis);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

}  // namespace foveal
