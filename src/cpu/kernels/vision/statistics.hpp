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

struct Bins {
  double low;
  double high;
  int32_t count;
};

struct Range {
  float least;
  float greatest;
};

struct StatisticsKernels {
  void (*count_bytes)(const uint8_t* pixels, int64_t size, ByteCounts& counts);
  // Adds to the sum and the sum of squares.
  void (*sum_bytes)(const uint8_t* pixels, int64_t size, uint64_t (&sums)[2]);
  // For each channel of `size` elements: the mean, and the sum of the squared distances from it.
  void (*moments)(DataType, const void* pixels, int64_t channels, int64_t size,
                  double (*moments)[2]);
  // Each element's bin, or `bins` if it has none, plus its entry of 48 `offsets` that repeat.
  void (*find_bins)(DataType, const void* pixels, const Bins&, const int32_t* offsets, int32_t* out,
                    int64_t size);
  // If all are NaN, the least is above the greatest.
  Range (*range)(DataType type, const void* pixels, int64_t size);
  // The first place of a value that is there.
  int64_t (*find)(DataType type, const void* pixels, int64_t size, float value);
  // Adds the pixels to their columns' sums, which are i32 for u8 and otherwise of 64 bits. Then,
  // unless `out` is null, writes those sums' running totals along the row, for pixels `step` apart.
  void (*integrate_bytes)(const uint8_t* pixels, int32_t* columns, int64_t step, int32_t* out,
                          int64_t size);
  // The totals of integers are i64.
  void (*integrate_wide)(DataType, const void* pixels, void* columns, int64_t step, void* out,
                         int64_t size);

  template <Isa isa>
  static const StatisticsKernels& compiled();
};

}  // namespace foveal::cpu
