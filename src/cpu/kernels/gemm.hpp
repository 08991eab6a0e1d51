#pragma once

#include "cpu/kernels/isa.hpp"
#include "foveal/data_type.hpp"

namespace foveal::cpu {

// A run of values that is contiguous in every row of A: one or more taps of a convolution.
struct GemmSegment {
  int64_t offset;
  int64_t length;
};

// out = clamp(A·B + bias + addend) for some rows, and one panel of columns.
//
// A is read indirectly: row i is the segments, one after another, from a + row_offsets[i].
// B is packed: for each value of a row of A, `columns` weights, filled up to whole vectors.
struct GemmBlock {
  const float* a;
  const int64_t* row_offsets;
  int64_t rows;
  const GemmSegment* segments;
  int64_t segment_count;
  // The sum of the segments' lengths.
  int64_t depth;
  const float* b;
  int64_t columns;
  // Null, or `columns` values.
  const float* bias;
  // Null, or rows like those of `out`, which it may be.
  const float* addend;
  int64_t addend_stride;
  float* out;
  int64_t out_stride;
  bool clamps;
  float low;
  float high;
};

// Weights to pack into one panel. Weight k of column n is at from[n·column_stride +
// k·depth_stride].
struct GemmPanel {
  const float* from;
  int64_t column_stride;
  int64_t depth_stride;
  int64_t columns;
  int64_t depth;
  // The source has a filter's taps inside its channels, and the panel the other way round.
  int64_t taps;
  // Null, or one multiplier per column.
  const float* scale;
  float factor;
  float* to;
};

// out += factor × a·B for one contiguous row, with B as it lies. One of its strides is 1.
struct GemmRow {
  const float* a;
  const void* b;
  // Of B: f32, f16 or bf16.
  DataType type;
  int64_t column_stride;
  int64_t depth_stride;
  int64_t columns;
  int64_t depth;
  float factor;
  float* out;
};

constexpr int64_t gemv_panels = 4;

struct GemmKernels {
  // The widest panel, in vectors.
  int64_t panel_vectors;
  // It prefetches the weights that follow its own, so use packed weights in order.
  void (*multiply)(const GemmBlock&);
  // The same bits for one segment of one row and `gemv_panels` of the widest panels, with no
  // clamp. `b` and `depth` are those of the whole panels. One panel alone has too few sums to hide
  // the FMA's latency.
  void (*packed_gemv)(const GemmBlock&);
  void (*pack)(const GemmPanel&);
  void (*multiply_row)(const GemmRow&);
  // Runs independent multiply-adds from registers, and returns how many FLOPs that was.
  double (*spin)(int64_t rounds);

  template <Isa isa>
  static const GemmKernels& compiled();
};

}  // namespace foveal::cpu
