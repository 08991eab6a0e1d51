#pragma once

#include "cpu/kernels/isa.hpp"
#include "foveal/data_type.hpp"

namespace foveal::cpu {

// Neighbouring bytes count into different tables, so that equal ones do not wait for each other.
struct ByteCounts {
  static constexpr int64_t ways = 8;
  // The gap keeps one value's counters out of each other's cache sets.
  uint32_t tables[ways][256 + 16];
};

struct Range {
  float least;
  float greatest;
};

struct StatisticsKernels {
  void (*count_bytes)(const uint8_t* pixels, int64_t size, ByteCounts& counts);
  // Adds to the sum and the sum of squares.
  void (*sum_bytes)(const uint8_t* pixels, int64_t size, uint64_t (&sums)[2]);
  // The mean, and the sum of the squared distances from it.
  void (*moments)(const float* pixels, int64_t size, double (&moments)[2]);
  // Of u8, i16 or f32. If all are NaN, the least is above the greatest.
  Range (*range)(DataType type, const void* pixels, int64_t size);
  // The first place of a value that is there.
  int64_t (*find)(DataType type, const void* pixels, int64_t size, float value);
  // Adds the pixels to their columns' sums, which are i32 for u8 and f64 for f32. Then, unless
  // `out` is null, writes those sums' running totals along the row, for pixels `step` apart.
  void (*integrate_bytes)(const uint8_t* pixels, int32_t* columns, int64_t step, int32_t* out,
                          int64_t size);
  void (*integrate_floats)(const float* pixels, double* columns, int64_t step, double* out,
                           int64_t size);

  template <Isa isa>
  static const StatisticsKernels& compiled();
};

}  // namespace foveal::cpu
