#pragma once

#include "cpu/kernels/isa.hpp"
#include "foveal/data_type.hpp"

namespace foveal::cpu {

// For one element type. Each takes rows of `size` elements. Where there is a `step` between pixels,
// the rows are lines in scratch memory that start half a window early.
struct RankFunctions {
  // Of `count` lines.
  void (*median)(const void* const* rows, int64_t count, void* out, int64_t size);
  // The 3×3 medians of the middle two of four lines. `upper` is written last.
  void (*median3)(const void* const* lines, int64_t step, void* upper, void* lower, int64_t size);
  // Sorts each column of five rows into as many lines.
  void (*sort_columns)(const void* const* rows, void* const* sorted, int64_t size);
  // The 5×5 medians, from those lines.
  void (*median5)(const void* const* sorted, int64_t step, void* out, int64_t size);
  void (*suppress_non_maxima)(const void* const* rows, int64_t step, void* out, int64_t size);
};

// For each value, how many pixels of a column are at or below it.
struct ColumnCounts {
  uint8_t at_most[256];
};

struct RankKernels {
  const RankFunctions& (*of)(DataType);
  // Counts a pixel into each column, and unless `leaving` is null, one out.
  void (*slide_counts)(const uint8_t* entering, const uint8_t* leaving, ColumnCounts* columns,
                       int64_t size);
  // The pixel that has `rank` others before it, in each `count` columns `step` apart.
  void (*rank_across)(const ColumnCounts* columns, int64_t step, int64_t count, int64_t rank,
                      uint8_t* out, int64_t size);

  template <Isa isa>
  static const RankKernels& compiled();
};

}  // namespace foveal::cpu
