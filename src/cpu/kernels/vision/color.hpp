#pragma once

#include "cpu/kernels/isa.hpp"
#include "tables/parameters.hpp"

namespace foveal::cpu {

struct YuvRow {
  const uint8_t* y;
  // Two planes with a value for each pixel, or in the first a pair for each two pixels.
  const uint8_t* chroma[2];
};

struct ColorKernels {
  // `pixels` has 3 or 4 channels.
  void (*weigh)(const ChannelWeights&, const uint8_t* pixels, int64_t channels, uint8_t* out,
                int64_t size);
  // The same by two sets of weights, for every second pixel.
  void (*weigh_even)(const ChannelWeights*, const uint8_t* pixels, int64_t channels, uint8_t* u,
                     uint8_t* v, int64_t size);
  // Of f32 or u16.
  void (*weigh_floats)(const float (&weights)[3], DataType, const void* pixels, int64_t channels,
                       void* out, int64_t size);
  // Writes 3 or 4 channels to out[0], or for 1 channel three planes.
  void (*from_yuv)(const YuvWeights&, const YuvRow&, uint8_t* const* out, int64_t channels,
                   int64_t size);
  // The mean of each square of 2×2 in two rows, with halves rounded up.
  void (*halve)(const uint8_t* upper, const uint8_t* lower, uint8_t* out, int64_t size);

  template <Isa isa>
  static const ColorKernels& compiled();
};

}  // namespace foveal::cpu
