#pragma once

#include "cpu/kernels/convert.hpp"

namespace foveal::cpu {

struct CastKernels {
  // Among bools, integers, f32 and f64, without a scale. Integers wrap. Floats go toward 0 and
  // saturate, and NaN gives 0.
  ConvertRow (*between)(DataType from, DataType to);

  template <Isa isa>
  static const CastKernels& compiled();
};

}  // namespace foveal::cpu
