#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// A pixel along one axis, and how much it counts.
struct Tap {
  int32_t index;
  float weight;
};

// The taps of bin i are taps[bounds[i]] up to taps[bounds[i + 1]].
struct BinTaps {
  const Tap* taps;
  const int64_t* bounds;
  int64_t bins;
};

// One box of a map whose channels are contiguous. A bin is its rows' taps times its columns' taps.
struct RoiBins {
  const float* map;
  // Taps count from the map's pixel (0, 0), which lies at this offset from `map`.
  int64_t origin;
  int64_t row_stride;
  int64_t pixel_stride;
  int64_t channels;
  BinTaps y;
  BinTaps x;
  float* out;
  int64_t out_row_stride;
  int64_t out_pixel_stride;
};

// out[i] = base[i] + Σ weight[t·size + i] × x[index[t·size + i]], over `taps` values of t.
struct BlendTable {
  const int32_t* index;
  const float* weight;
  const float* base;
  int64_t size;
  int64_t taps;
};

struct ResampleKernels {
  void (*roi_sum)(const RoiBins&);
  void (*roi_max)(const RoiBins&);
  // Applies entries `begin` to `end` of the table to runs of `inner` contiguous values. `out` is
  // for the first of them. Nothing is fused, so that integer results are the same everywhere.
  void (*blend_runs)(const BlendTable&, int64_t begin, int64_t end, int64_t inner, const float* x,
                     float* out);
  // The same for single values, with gathers.
  void (*blend_values)(const BlendTable&, int64_t begin, int64_t end, const float* x, float* out);

  template <Isa isa>
  static const ResampleKernels& compiled();
};

}  // namespace foveal::cpu
