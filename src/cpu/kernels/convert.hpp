#pragma once

#include "cpu/kernels/isa.hpp"
#include "foveal/data_type.hpp"

namespace foveal::cpu {

// How the integers on one side of a conversion stand for floats.
struct IntegerScale {
  float scale = 1;
  float zero_point = 0;
  // To integers: toward 0, instead of half to even. Both saturate, and NaN gives the zero point.
  bool truncate = false;
};

// Converts `count` contiguous elements.
using ConvertRow = void (*)(const void* from, void* to, int64_t count, const IntegerScale&);

struct ConvertKernels {
  // Null unless the other type is f16, bf16, or an integer type of 8 or 16 bits.
  ConvertRow (*to_f32)(DataType);
  ConvertRow (*from_f32)(DataType);

  template <Isa isa>
  static const ConvertKernels& compiled();
};

}  // namespace foveal::cpu
