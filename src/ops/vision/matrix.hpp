#pragma once

// 3×3 matrices, row by row.

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <span>

#include "core/errors.hpp"

namespace foveal::ops {

using Matrix3 = std::array<double, 9>;

inline constexpr Matrix3 identity3 = {1, 0, 0, 0, 1, 0, 0, 0, 1};

inline Matrix3 matrix_product(const Matrix3& a, const Matrix3& b) {
  Matrix3 product{};
  for (int row = 0; row < 9; row += 3) {
    for (int j = 0; j < 3; ++j) {
      product[row + j] = a[row] * b[j] + a[row + 1] * b[3 + j] + a[row + 2] * b[6 + j];
    }
  }
  return product;
}

// The inverse times the determinant.
inline Matrix3 adjugate(const Matrix3& m) {
  return {m[4] * m[8] - m[5] * m[7], m[2] * m[7] - m[1] * m[8], m[1] * m[5] - m[2] * m[4],
          m[5] * m[6] - m[3] * m[8], m[0] * m[8] - m[2] * m[6], m[2] * m[3] - m[0] * m[5],
          m[3] * m[7] - m[4] * m[6], m[1] * m[6] - m[0] * m[7], m[0] * m[4] - m[1] * m[3]};
}

inline void expect_finite_numbers(std::span<const double> numbers, std::string_view argument) {
  for (const double number : numbers) {
    if (!std::isfinite(number)) invalid("{}: expected finite numbers, got {}", argument, number);
  }
}

// A determinant that is lost in the rounding of its terms counts as 0.
inline Matrix3 checked_inverse(const Matrix3& m, std::string_view argument) {
  expect_finite_numbers(m, argument);
  Matrix3 inverse = adjugate(m);
  const double determinant = m[6] * inverse[2] + m[7] * inverse[5] + m[8] * inverse[8];
  const auto size = [&](int i, int j, int k, int l) {
    return std::abs(m[i] * m[j]) + std::abs(m[k] * m[l]);
  };
  const double terms = std::abs(m[6]) * size(1, 5, 2, 4) + std::abs(m[7]) * size(2, 3, 0, 5) +
                       std::abs(m[8]) * size(0, 4, 1, 3);
  expect(std::abs(determinant) > 4 * DBL_EPSILON * terms, argument, "one that has an inverse",
         "a singular one");
  for (double& entry : inverse) entry /= determinant;
  return inverse;
}

}  // namespace foveal::ops
