#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

struct ComplexKernels {
  // Of `count` pairs of floats. The result may replace either factor.
  void (*multiply)(const float* a, const float* b, float* out, int64_t count);

  template <Isa isa>
  static const ComplexKernels& compiled();
};

}  // namespace foveal::cpu
