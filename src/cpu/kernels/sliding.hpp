#pragma once

#include "cpu/kernels/tiles/tiles.hpp"
#include "foveal/ops/pooling.hpp"

namespace foveal::cpu {

// One output row of a window that slides over pixels whose channels are contiguous.
struct SlidingRow {
  // The input rows under the window that lie inside the image, as offsets from `x`.
  const void* x;
  const int64_t* rows;
  int64_t row_count;
  int64_t pixel_stride;
  int64_t channels;
  // Along the row.
  int64_t input_width;
  int64_t output_width;
  int64_t window;
  int64_t stride;
  int64_t dilation;
  int64_t before;
  // f32, or bf16 on a CPU that multiplies those. So are `x` and the residual.
  void* out;
  DataType out_type;
  int64_t out_pixel_stride;
};

struct DepthwiseRow {
  // For each vector of channels, `weights_stride` apart: one vector per tap.
  const float* weights;
  int64_t weights_stride;
  // For each input row, the number of its first tap.
  const int64_t* first_taps;
  // Null, or one per channel.
  const float* bias;
  // Null, or a row like the output.
  const void* residual;
  DataType residual_type;
  int64_t residual_pixel_stride;
  float low;
  float high;
  // In place of that clamp, if it is_fused_curve().
  UnaryKind curve;
};

struct PoolingRow {
  // For the average: the divisor's factor from the rows, and the range of columns that count.
  int64_t counted_rows;
  int64_t first_counted;
  int64_t end_counted;
  // For max, if not null: the positions' row, and the position of each input row's first pixel.
  int64_t* indices;
  int64_t indices_pixel_stride;
  const int64_t* row_positions;
};

using DepthwiseKernel = void (*)(const SlidingRow&, const DepthwiseRow&);
using PoolingKernel = void (*)(const SlidingRow&, const PoolingRow&);

struct SlidingKernels {
  DepthwiseKernel (*depthwise)(DataType x, int64_t window, int64_t stride, int64_t dilation);
  PoolingKernel (*pooling)(DataType x, PoolingKind, bool indices);

  template <Isa isa>
  static const SlidingKernels& compiled();
};

}  // namespace foveal::cpu
