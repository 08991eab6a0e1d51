#pragma once

#include "core/elements.hpp"
#include "foveal/vision/pixels.hpp"

namespace foveal::ops {

// Whether an operand is a number, or one for each channel, and no image.
inline bool are_numbers(const TensorInfo& operand) { return operand.rank() < 2; }

inline float true_value(const vision::Threshold& op, DataType type) {
  return op.true_value.value_or(is_integer(type) ? nearest_stored(type, HUGE_VAL) : 255);
}

}  // namespace foveal::ops
