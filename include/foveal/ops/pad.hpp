#pragma once

#include "foveal/operator.hpp"

namespace foveal {

/// What [1 2 3] becomes with 2 on each side.
enum class PadMode {
  constant,   ///< v v 1 2 3 v v
  reflect,    ///< 3 2 1 2 3 2 1
  symmetric,  ///< 2 1 1 2 3 3 2
  edge,       ///< 1 1 1 2 3 3 3
  wrap,       ///< 2 3 1 2 3 1 2
};

/// Extends each axis. Input: x, of any numeric type or bool.
struct Pad {
  static constexpr std::string_view name = "pad";
  /// One pair per axis. Amounts wider than the input follow NumPy; negative ones crop afterwards.
  Padding padding = {};
  PadMode mode = PadMode::constant;
  /// A real number, also for quantized tensors. It is rounded and saturated to the element type.
  /// A long double holds every 64-bit integer.
  long double value = 0;

  FOVEAL_OPTIONS(padding, mode, value)
};

inline Tensor pad(const Tensor& x, const Pad& options, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

}  // namespace foveal
