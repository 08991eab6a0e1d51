#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// A rectangle of an image whose channels are contiguous. It may reach over the image's edges.
template <class Float>
struct Patch {
  Float* image;
  int64_t row_stride;
  int64_t pixel_stride;
  int64_t height;
  int64_t width;
  int64_t top;
  int64_t left;
};

// What follows a tile's output transform.
struct WinogradEpilogue {
  // Null, or one per channel.
  const float* bias;
  // Its image is null if there is none.
  Patch<const float> residual;
  float low;
  float high;
};

// F(m×m, 3×3), which has (m + 2)² points. Channels of point p are at `points` + p·point_stride.
struct WinogradTransforms {
  // From nine runs of `size` weights, to one run per point.
  void (*weights)(const float* taps, int64_t size, float* points);
  // Pixels outside the image count as 0.
  void (*input)(const Patch<const float>&, int64_t channels, float* points, int64_t point_stride);
  void (*output)(const float* points, int64_t point_stride, int64_t channels,
                 const WinogradEpilogue&, const Patch<float>&);
};

struct WinogradKernels {
  WinogradTransforms f2;
  WinogradTransforms f4;

  template <Isa isa>
  static const WinogradKernels& compiled();
};

}  // namespace foveal::cpu
