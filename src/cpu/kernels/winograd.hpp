#pragma once

#include <cstddef>

#include "cpu/kernels/isa.hpp"
#include "foveal/data_type.hpp"

namespace foveal::cpu {

// A rectangle of an image whose channels are contiguous. It may reach over the image's edges.
struct Patch {
  std::byte* image;
  // f32 or bf16, or for the integer transforms u8 or i8.
  DataType type;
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
  Patch residual;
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
  void (*input)(const Patch&, int64_t channels, float* points, int64_t point_stride);
  // The transforms would spread an ∞ or a NaN over the whole tile. A vector of channels that has
  // one is left unwritten, and has its bit set in the result.
  uint32_t (*output)(const float* points, int64_t point_stride, int64_t channels,
                     const WinogradEpilogue&, const Patch&);
  // The direct convolution, for such a vector: `count` filters from `first` on.
  void (*direct)(const Patch&, int64_t channels, const WinogradFilters&, int64_t first,
                 int64_t count, const WinogradEpilogue&, const Patch&);
};

struct WinogradKernels {
  WinogradTransforms f2;
  WinogradTransforms f4;

  template <Isa isa>
  static const WinogradKernels& compiled();
};

// The same in exact integers.
struct IntegerTransforms {
  // Of whole numbers in f32.
  void (*weights)(const float* taps, int64_t size, float* points);
  // Bytes count as signed once a u8's top bit is flipped, and pixels outside the image as
  // `padding`.
  void (*input)(const Patch&, int16_t padding, int64_t channels, int16_t* points,
                int64_t point_stride);
  // From tiles that lie side by side, of `width` sums each, to their lines of pixels.
  void (*output)(const int32_t* points, int64_t point_stride, int64_t tiles, int64_t width,
                 int32_t* sums);
};

struct IntegerWinogradKernels {
  IntegerTransforms f2;
  IntegerTransforms f4;

  template <Isa isa>
  static const IntegerWinogradKernels& compiled();
};

}  // namespace foveal::cpu
