#pragma once

// Tile kernels: the inner loops of the contraction engine, one for each arithmetic and kind of
// multiplier. Strides and offsets here count bytes.
//
// B is packed in panels. A step of a panel has, for each column, the weights that one instruction
// multiplies: one f32, two bf16, four bytes. A's rows are read where they lie.

#include <cstddef>

#include "cpu/kernels/isa.hpp"
#include "foveal/ops/elementwise.hpp"

namespace foveal::cpu {

enum class Arithmetic {
  f32,
  // Sums in f16 too.
  f16,
  bf16,
  // Each f32 is the sum of a high and a low bf16, and all products but low × low count.
  split_bf16,
  // Unsigned rows times signed weights.
  int8,
  int16,
};

// A run that is contiguous in every row of A: one or more taps of a convolution.
struct Segment {
  int64_t offset;
  int64_t bytes;
};

// A sum becomes a byte by one multiply in f32, rounding half to even, and then this. Signed results
// are made as unsigned ones, and their top bit is flipped.
struct Requantization {
  int16_t zero_point = 0;
  uint8_t low = 0;
  uint8_t high = 255;
  uint8_t flip = 0;
};

// A product is rounded to steps of its own before a residual of bytes is added, as when they are
// two operators. The total is factors[0] × product + factors[1] × residual + factors[2].
struct ByteSum {
  // The bounds count from the zero point.
  float low = 0;
  float high = 0;
  float zero_point = 0;
  float factors[3] = {};
};

// Of a row that was quantized during the run.
struct RowScale {
  float scale;
  int32_t zero_point;
};

constexpr int64_t max_panel_width = 64;

// What a panel of integers begins with. Σ (x − zx)(w − zw) is Σ x·w − zw·Σ x − zx·Σ (w − zw).
struct PanelTerms {
  // With the last of those terms, if zx is known when packing.
  int32_t bias[max_panel_width];
  float multipliers[max_panel_width];
  // −zw, and −Σ (w − zw).
  int32_t row_sum_factors[max_panel_width];
  int32_t zero_point_factors[max_panel_width];
};

// What becomes of the sums, in this order. Floats: bias, residual, activation, conversion.
// Integers: the panel's terms, and then either a scale and all that, or requantization.
struct Epilogue {
  // i32 keeps integer sums as they are.
  DataType type = DataType::f32;
  DataType residual_type = DataType::f32;
  // The identity, clip, or one that is_fused_curve().
  UnaryKind activation = UnaryKind::identity;
  float low = 0;
  float high = 0;
  Requantization requantization = {};
  ByteSum byte_sum = {};
};

constexpr bool is_fused_curve(UnaryKind kind) {
  return kind == UnaryKind::silu || kind == UnaryKind::hard_swish || kind == UnaryKind::gelu;
}

// Some rows of A against one or more panels of B.
struct Block {
  // Row i is the segments, one after another, from a + row_offsets[i] × row_stride. Matrix units
  // load whole runs of rows, so for them the offsets rise, and what they skip must be readable.
  const std::byte* a;
  const int64_t* row_offsets;
  int64_t row_stride;
  int64_t rows;
  // From split rows' high parts to their low ones.
  int64_t low_parts;
  const Segment* segments;
  int64_t segment_count;
  // Of a row, in one step. Every segment is whole steps.
  int64_t step_bytes;
  int64_t steps;

  const std::byte* b;
  // What is prefetched meanwhile. By default the weights that follow, so use panels in order.
  const std::byte* upcoming;
  int64_t panel_stride;
  int64_t columns;

  // For integers. `row_sums` is null if no weight has a zero point, and `partial` unless there are
  // the i32 sums of earlier chunks of the depth.
  const std::byte* terms;
  const int32_t* row_sums;
  const std::byte* partial;
  int64_t partial_stride;
  // For integers that become floats. The step is 0 or 1.
  const RowScale* row_scales;
  int64_t row_scale_step;

  // Each may be null. `out` may be the residual.
  const float* bias;
  const std::byte* residual;
  int64_t residual_stride;
  std::byte* out;
  int64_t out_stride;
  Epilogue epilogue;
};

// Rows to bring into the form that a tile kernel reads.
struct RowCopy {
  const std::byte* from;
  int64_t from_stride;
  // Floats of any width. For integer kernels u8, i8, or f32 that `scales` quantize.
  DataType type;
  std::byte* to;
  int64_t to_stride;
  int64_t low_parts;
  int64_t rows;
  // In elements. Floats are filled up with zeros to `padded`.
  int64_t count;
  int64_t padded;
  const RowScale* scales;
  int64_t scale_step;
};

struct TileKernel {
  Arithmetic arithmetic;
  // Bytes per element, in a row and in a panel.
  int64_t row_element;
  int64_t weight_element;
  // A step is `group` elements. On a matrix unit it is any multiple of that up to `max_step`.
  int64_t group;
  int64_t max_step;
  // A panel has up to `panel_width` columns, and is filled up to a multiple of `lanes`.
  int64_t lanes;
  int64_t panel_width;
  // Roughly, in nanoseconds, for one row and `lanes` columns.
  double step_cost;
  double finish_cost;
  // What the products of bytes take from each element of a row: 0 or 128.
  uint8_t row_offset = 0;
  // Whether it reads and writes bf16 residuals and results. f32 ones are for all but f16's.
  bool takes_bf16 = false;

  void (*copy_rows)(const RowCopy&) = nullptr;
  // From f32 [depth][width], which for integers are whole numbers. Null if that is the panel.
  void (*encode)(const float* from, int64_t depth, int64_t width, std::byte* panel) = nullptr;
  void (*multiply)(const Block&) = nullptr;
  // Null, or the same bits for one row of one segment against `gemv_panels` of the widest panels.
  // One panel alone has too few sums to hide the multiplier's latency.
  void (*multiply_row)(const Block&) = nullptr;
  // For integers: the epilogue alone, for rows of sums that lack the panel's bias.
  void (*finish)(const Block&, const int32_t* sums, int64_t stride) = nullptr;

  bool is_matrix_unit() const { return max_step > group; }
  bool is_integer() const { return arithmetic >= Arithmetic::int8; }

  template <Arithmetic arithmetic, Isa isa>
  static const TileKernel& compiled();
};

constexpr int64_t gemv_panels = 4;

}  // namespace foveal::cpu
