#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// Pixel i along it is at i × stride, and a coordinate c at ((c + shift) × factor − back) × scale.
struct GridAxis {
  int32_t size;
  int32_t stride;
  float shift;
  float factor;
  float back;
  float scale;
};

// The maps of one image.
struct GridMaps {
  // The innermost first.
  GridAxis axes[3];
  int64_t rank;
  // Along each axis: 1, 2 or 4.
  int64_t taps;
  // The taps along the first axis are read as one run, if this is `taps`. Otherwise it is 1.
  int64_t run;
  // Beyond the edges are zeros, or else the border unless the map is reflected.
  bool has_zeros;
  bool reflects;
  // How far beyond the outer pixels' centres the mirrors are.
  float mirror;
  float max_position;
  int64_t channels;
  int64_t channel_stride;
};

// Where some points read, and with what weights. A pixel whose weight is 0 does not count.
struct GridTaps {
  int64_t points;
  // For each point.
  int64_t runs;
  // For each vector of points, [runs, lanes] and [runs, run, lanes].
  int32_t* offsets;
  float* weights;
};

struct GridSampleKernels {
  // `grid` is dense.
  void (*locate)(const GridMaps&, const float* grid, const GridTaps&);
  // With vectors across the points. The channels of `out` are `stride` apart.
  void (*blend_planes)(const GridMaps&, const GridTaps&, const float* x, float* out,
                       int64_t stride);
  // With vectors across contiguous channels, for runs of 1. The points of `out` are `stride` apart.
  void (*blend_pixels)(const GridMaps&, const GridTaps&, const float* x, float* out,
                       int64_t stride);

  template <Isa isa>
  static const GridSampleKernels& compiled();
};

}  // namespace foveal::cpu
