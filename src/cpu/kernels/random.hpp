#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// Calls begin at a multiple of so many numbers: four for each lane of the widest vector.
constexpr int64_t random_group = 64;

// The numbers of a stream from `first` on.
struct RandomRange {
  uint64_t seed;
  uint32_t stream;
  uint32_t draw;
  int64_t first;
  int64_t count;
  float offset;
  float scale;
  float* out;
};

struct RandomKernels {
  void (*uniform)(const RandomRange&);
  void (*normal)(const RandomRange&);

  template <Isa isa>
  static const RandomKernels& compiled();
};

}  // namespace foveal::cpu
