#pragma once

#include "core/elements.hpp"
#include "foveal/vision/statistics.hpp"

namespace foveal::ops {

struct HistogramRange {
  double low;
  double high;
};

inline HistogramRange histogram_range(const vision::Histogram& op, DataType type) {
  const double low = type == DataType::i16 ? INT16_MIN : 0;
  return {op.low.value_or(low), op.high.value_or(low + (size_of(type) == 2 ? 65536 : 256))};
}

inline float normalized_high(const vision::Normalize& op, DataType result) {
  return op.high.value_or(is_integer(result) ? nearest_stored(result, HUGE_VAL) : 1);
}

}  // namespace foveal::ops
