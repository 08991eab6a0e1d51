#pragma once

// A block's votes are separable: a Gaussian times a tent over the cell, down and across. So a row
// of blocks is first summed down, into a short histogram for each column, and then across.

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// Lines with each pixel's magnitude, and its direction in bins from 0 to `bins`.
struct OrientedRow {
  float* magnitude;
  float* direction;
};

// The weight of each of `side` pixels, for each cell in turn.
struct CellWeights {
  const float* weights;
  int64_t cells;
  int64_t side;
};

struct HogKernels {
  // A line of the pixels, or their square roots.
  void (*to_floats)(const uint8_t* pixels, bool root, float* out, int64_t size);
  // From three such lines for each channel, which start a pixel early.
  void (*orient)(const float* const* lines, int64_t channels, int64_t bins, bool is_signed,
                 const OrientedRow& out, int64_t size);
  // Writes cells × bins votes for each column, `stride` apart. That is a multiple of the lanes.
  void (*vote_down)(const OrientedRow* rows, const CellWeights&, int64_t bins, float* columns,
                    int64_t stride, int64_t size);
  // Writes `length` votes for each cell.
  void (*vote_across)(const float* columns, int64_t stride, const CellWeights&, int64_t length,
                      float* out);
  // Clips the values, and then divides by their norm plus epsilon.
  void (*normalize)(float* values, int64_t size, float clip, bool l1, float epsilon);
  // The dot product of `rows` runs of `size` values, `stride` apart, with dense weights.
  float (*score)(const float* values, int64_t stride, const float* weights, int64_t rows,
                 int64_t size);

  template <Isa isa>
  static const HogKernels& compiled();
};

}  // namespace foveal::cpu
