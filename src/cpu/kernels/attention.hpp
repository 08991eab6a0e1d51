#pragma once

// A softmax that sees its keys block by block. Each query keeps its largest score so far, and its
// sums are rescaled when that grows.

#include "cpu/kernels/isa.hpp"
#include "foveal/ops/attention.hpp"

namespace foveal::cpu {

struct KeyRange {
  int64_t begin;
  int64_t end;
};

struct QueryState {
  // The others are hidden, or weigh nothing.
  KeyRange keys;
  float largest;
  float sum;
};

// Null, or bools or f32. The strides count elements, and `key_stride` is 0 or 1.
struct MaskRows {
  const void* data = nullptr;
  bool is_boolean = false;
  int64_t row_stride = 0;
  int64_t key_stride = 0;
};

// Some queries' rows. Strides count floats.
struct QueryRows {
  int64_t count;
  QueryState* states;
  MaskRows mask;
  // The products with a block's keys. Each row has room for a vector more.
  float* scores;
  int64_t score_stride;
  // The weighted sums of values.
  float* totals;
  int64_t total_stride;
  int64_t width;
};

struct FloatRows {
  const float* data;
  int64_t stride;
};

// For rotary embedding. `out` may be x.
struct RotatedRows {
  int64_t count;
  int64_t half;
  // Where a table's entries for the second half begin.
  int64_t second_angle;
  FloatRows x;
  FloatRows cosines;
  FloatRows sines;
  float* out;
  int64_t out_stride;
};

struct AttentionKernels {
  // Turns the products with `keys` into weights. `scale` is not negative.
  void (*weigh)(const QueryRows&, KeyRange keys, float scale, bool has_totals);
  // Writes the results, as f32 or bf16.
  void (*finish)(const QueryRows&, EmptyRows, DataType type, void* out, int64_t out_stride);
  void (*rotate)(const RotatedRows&);

  template <Isa isa>
  static const AttentionKernels& compiled();
};

}  // namespace foveal::cpu
