#pragma once

#include "core/elements.hpp"
#include "foveal/vision/pixels.hpp"

namespace foveal::ops {

// Whether an operand is a number, or one for each channel, and no image.
inline bool are_numbers(const TensorInfo& operand) { return operand.rank() < 2; }

inline bool is_bool_mask(const TensorInfo& operand) { return operand.type == DataType::boolean; }
// Those two take the type of the image beside them.
inline bool has_own_type(const TensorInfo& operand) {
  return !are_numbers(operand) && !is_bool_mask(operand);
}

inline float true_value(const vision::Threshold& op, DataType type) {
  return op.true_value.value_or(is_integer(type) ? nearest_stored(type, HUGE_VAL) : 255);
}

}  // namespace foveal::ops
