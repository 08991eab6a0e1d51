#pragma once

// C sees every option but words and quantizations as a flat list of numbers.

#include <cmath>
#include <limits>

#include "c/values.hpp"
#include "foveal/reflection.hpp"

namespace foveal::c {

// It holds any int64_t and any double.
using Number = long double;
using Numbers = std::vector<Number>;

// Throws unless T holds it. A float may round it.
template <class T>
T narrowed(Number number) {
  using Limits = std::numeric_limits<T>;
  const bool is_in_range = number >= Limits::lowest() && number <= Limits::max();
  if constexpr (std::is_integral_v<T>) {
    if (!is_in_range || number != std::trunc(number)) {
      invalid("expected an integer from {} to {}, got {}", +Limits::lowest(), +Limits::max(),
              static_cast<double>(number));
    }
  } else if (!is_in_range && std::isfinite(number)) {
    invalid("{} is too large for a float", static_cast<double>(number));
  }
  return static_cast<T>(number);
}

// None of these takes an activation or a grid, which are several options in C.
foveal_option_kind kind_of(OptionPointer option);
Numbers numbers_of(OptionPointer option);
void set_numbers(OptionPointer option, std::span<const Number> numbers);

// Throws "it holds a word", or whatever else it does.
[[noreturn]] void refuse_kind(OptionPointer option);

}  // namespace foveal::c
