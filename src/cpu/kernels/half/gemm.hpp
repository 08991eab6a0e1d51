#pragma once

// Products that multiply and add in f16, twice as many at a time as in f32. Only AArch64 has them.

#include "cpu/kernels/gemm.hpp"

namespace foveal::cpu {

inline constexpr int64_t half_panel_width = 24;

// As GemmBlock, with the bits of f16. Panels, and so the bias, always have their full width.
struct HalfBlock {
  const uint16_t* a;
  const int64_t* row_offsets;
  int64_t rows;
  const GemmSegment* segments;
  int64_t segment_count;
  // The bias comes first.
  const uint16_t* b;
  int64_t columns;
  const uint16_t* addend;
  int64_t addend_stride;
  uint16_t* out;
  int64_t out_stride;
  float low;
  float high;
};

void multiply_halves(const HalfBlock& block);

}  // namespace foveal::cpu
