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

// The transformed weights of one vector of filters.
struct WinogradFilters {
  // For each point, for each channel.
  const float* points;
  const float* signs;
  int64_t channel_stride;
  int64_t point_stride;
};

// F(m×m, 3×3), which has (m + 2)² points. Channels of point p are at `points` + p·point_stride.
struct WinogradTransforms {
  // From nine runs of `size` weights, to one run per point. Each word of `signs` tells which of its
  // nine weights are 0, negative or not finite, since the points' rounding hides that.
  void (*weights)(const float* taps, int64_t size, float* points, float* signs);
  // Pixels outside the image count as 0.
  void (*input)(const Patch<const float>&, int64_t channels, float* points, int64_t point_stride);
  // The transforms would spread an ∞ or a NaN over the whole tile. A vector of channels that has
  // one is left unwritten, and has its bit set in the result.
  uint32_t (*output)(const float* points, int64_t point_stride, int64_t channels,
                     const WinogradEpilogue&, const Patch<float>&);
  // The direct convolution, for such a vector: `count` filters from `first` on.
  void (*direct)(const Patch<const float>&, int64_t channels, const WinogradFilters&, int64_t first,
                 int64_t count, const WinogradEpilogue&, const Patch<float>&);
};

struct WinogradKernels {
  WinogradTransforms f2;
  WinogradTransforms f4;

  template <Isa isa>
  static const WinogradKernels& compiled();
};

}  // namespace foveal::cpu
