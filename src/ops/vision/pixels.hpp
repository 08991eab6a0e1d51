#pragma once

#include "core/elements.hpp"
#include "foveal/vision/pixels.hpp"

namespace foveal::ops {

inline float true_value(const vision::Threshold& op, DataType type) {
  return op.true_value.value_or(is_integer(type) ? nearest_stored(type, HUGE_VAL) : 255);
}

}  // namespace foveal::ops
