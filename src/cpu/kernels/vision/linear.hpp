#pragma once

// Weighted sums of rows. A filter's passes down and across are both that: the second sums shifted
// views of one row. Products are never fused, so every instruction set gives the same bits.

#include "cpu/kernels/isa.hpp"
#include "foveal/data_type.hpp"
#include "tables/parameters.hpp"

namespace foveal::cpu {

// The bytes that kernels may touch past the end of a line in scratch memory.
inline constexpr int64_t line_slack = 512;

template <class Weight>
struct WeightedRows {
  const void* const* rows;
  const Weight* weights;
  int64_t count;
};

// Resampling across a line. Output i is Σ weight(t, i) × line[first(i) + t·step].
struct ResampleTable {
  // For each vector of outputs: the least of its firsts.
  const int32_t* bases;
  // For each output, its first less that base. Padded to whole blocks, like the rest.
  const int32_t* offsets;
  // For each vector of outputs, a vector per tap.
  const float* weights;
  int64_t taps;
  int64_t step;
  // Above every offset.
  int64_t span;
};

struct LinearKernels {
  // Rows of u8, u16, i16 or f32.
  void (*sum_floats)(const WeightedRows<float>&, DataType type, const FloatFinish&, void* out,
                     int64_t size);
  // These two wrap.
  void (*sum_bytes)(const WeightedRows<uint16_t>&, WordProduct, uint16_t* out, int64_t size);
  void (*sum_words)(const WeightedRows<uint16_t>&, WordProduct, const WordFinish&, void* out,
                    int64_t size);
  // The 3×3 gradient that smooths by [side, middle, side], of rows that start one pixel early.
  void (*gradient3)(const uint8_t* const (&rows)[3], int64_t step, int16_t side, int16_t middle,
                    int16_t* dx, int16_t* dy, int64_t size);
  // Four neighbouring rows of a filter whose taps are a dense grid, from lines of floats. They are
  // the window's height and three more.
  void (*filter_rows)(const void* const* lines, const float* taps, int64_t height, int64_t width,
                      int64_t step, const FloatFinish&, void* const (&out)[4], int64_t size);
  // sums += entering − leaving, and the latter may be null. The sums are i32, or for bytes u16.
  using Slide = void (*)(const void* entering, const void* leaving, void* sums, int64_t size);
  Slide (*slide)(DataType pixels, DataType sums);
  // The sum of some rows of i32 or f64, over `area`, with halves rounded up.
  void (*mean)(const void* const* rows, int64_t count, DataType sums, int32_t area, DataType type,
               void* out, int64_t size);
  // The mean of each element, the one `step` after it, and those two below. Integers round half up.
  void (*mean_of_squares)(DataType, const void* upper, const void* lower, int64_t step, void* out,
                          int64_t size);
  void (*resample)(const ResampleTable&, const float* line, const FloatFinish&, void* out,
                   int64_t size);

  template <Isa isa>
  static const LinearKernels& compiled();
};

}  // namespace foveal::cpu
