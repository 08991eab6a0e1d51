#pragma once

#include "cpu/kernels/isa.hpp"
#include "tables/parameters.hpp"

namespace foveal::cpu {

struct BilateralWindow {
  // For each channel, the window's lines, from the start of their borders.
  const void* const* lines[4];
  int64_t radius;
  const BilateralTap* taps;
  int64_t count;
  float factor;
};

struct BilateralKernels {
  // By channels − 1. All the lines are f32 in scratch memory, and it touches the slack after them.
  void (*smooth[4])(const BilateralWindow&, void* const* out, int64_t size);

  template <Isa isa>
  static const BilateralKernels& compiled();
};

}  // namespace foveal::cpu
