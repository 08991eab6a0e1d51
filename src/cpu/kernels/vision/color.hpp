#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// Colour weights are in units of 2^−20.
inline constexpr int color_bits = 20;

// bias + Σ weight × channel, over the first three channels. Weights are below 1.
struct ChannelWeights {
  int32_t weights[3];
  int32_t bias;
};

// Of the two chroma values, less 128, each tints one outer channel, and both tint green.
struct YuvWeights {
  uint8_t black;
  int32_t luma;
  int32_t own[2];
  int32_t green[2];
  // Whether the first value tints the last channel.
  bool swap;
};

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
  void (*weigh_floats)(const float (&weights)[3], const float* pixels, int64_t channels, float* out,
                       int64_t size);
  // Writes 3 or 4 channels to out[0], or for 1 channel three planes.
  void (*from_yuv)(const YuvWeights&, const YuvRow&, uint8_t* const* out, int64_t channels,
                   int64_t size);
  // The mean of each square of 2×2 in two rows, with halves rounded up.
  void (*halve)(const uint8_t* upper, const uint8_t* lower, uint8_t* out, int64_t size);

  template <Isa isa>
  static const ColorKernels& compiled();
};

}  // namespace foveal::cpu
