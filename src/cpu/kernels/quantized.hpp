#pragma once

// Integer kernels other than the products. Nothing is fused, so all give the same bits everywhere.

#include "cpu/kernels/elementwise.hpp"
#include "foveal/ops/quantized.hpp"
#include "tables/parameters.hpp"

namespace foveal::cpu {

// `count` runs of bytes, `stride` apart. They count as unsigned once they are flipped.
struct ByteRuns {
  const uint8_t* first;
  int64_t stride;
  int64_t count;
  uint8_t flip;
};

// An entry per column in each list, with slack for a block.
struct StageColumns {
  StageKind kind;
  const int32_t* multipliers;
  const int32_t* shifts;
  const float* scales;
  int32_t offset;
  int32_t low;
  int32_t high;
  DataType type;
};

// Rows of f32, whose columns each have their own scale and zero point.
struct ColumnQuantization {
  const float* from;
  int64_t from_stride;
  // With slack for a block.
  const float* scales;
  const int32_t* zero_points;
  // Signed bytes are made as unsigned ones, and then flipped.
  uint8_t flip;
  uint8_t* to;
  int64_t to_stride;
  int64_t rows;
  int64_t columns;
};

struct QuantizedKernels {
  // For u8, i8, u16 or i16 throughout.
  void (*blend)(DataType, const IntegerBlend&, const ElementRows&);
  // Rows of `size` bytes, with their bits flipped by a mask.
  void (*copy_flipped)(const ByteRuns&, uint8_t* out, int64_t out_stride, int64_t size);
  // These two do `pixels` windows, which start `step` apart.
  void (*maximum)(const ByteRuns&, int64_t pixels, int64_t step, uint8_t* out, int64_t out_stride,
                  int64_t size);
  // Adds the runs to the sums, which have slack for a block.
  void (*accumulate)(const ByteRuns&, int32_t* sums, int64_t size);
  // Rounds (Σ runs of sums + bias) × multiplier, and adds the zero point.
  void (*average)(const int32_t* sums, int64_t stride, int64_t count, int32_t bias,
                  float multiplier, int32_t zero_point, uint8_t flip, uint8_t* out, int64_t size);
  // The first place of the greatest byte in each run.
  void (*arg_max)(const ByteRuns&, int64_t size, int64_t* out);
  // `bias` may be null.
  void (*output_stage)(const StageColumns&, const int32_t* sums, const int32_t* bias, void* out,
                       int64_t size);
  void (*quantize_columns)(const ColumnQuantization&);

  template <Isa isa>
  static const QuantizedKernels& compiled();
};

}  // namespace foveal::cpu
