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
  // Beyond the edges are zeros, or else the border unless the map is reflected.
  bool has_zeros;
  bool reflects;
  // How far beyond the outer pixels' centres the mirrors are.
  float mirror;
  float max_position;
};

// Where some points read, and with what weights. A pixel whose weight is 0 does not count.
struct GridTaps {
  int64_t points;
  // For each point.
  int64_t runs;
  // The taps along the first axis may be one run of adjacent pixels. Otherwise each is a run of 1.
  int64_t run;
  // For each vector of points, [runs, lanes] and [runs, run, lanes].
  int32_t* offsets;
  float* weights;
};

struct GridSampleKernels {
  // `grid` is dense.
  void (*locate)(const GridMaps&, const float* grid, const GridTaps&);
  // With vectors across the points.
  void (*blend_plane)(const GridTaps&, const float* x, float* out);
  // With vectors across contiguous channels, for runs of 1. `out` is dense.
  void (*blend_pixels)(const GridTaps&, const float* x, int64_t channels, float* out);

  template <Isa isa>
  static const GridSampleKernels& compiled();
};

}  // namespace foveal::cpu
