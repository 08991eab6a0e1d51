#pragma once

#include "cpu/kernels/tiles/tiles.hpp"

namespace foveal::cpu {

// Each has an entry per column, and slack for a whole vector.
struct ColumnTerms {
  const int32_t* bias;
  const float* multipliers;
  Requantization requantization;
};

// One row of a depthwise convolution. Each word of the line holds a channel of four rows as bytes,
// or of two as 16 bits. A tap is a column of such a group of rows.
struct DepthwiseLine {
  const int32_t* line;
  const int64_t* tap_offsets;
  int64_t taps;
  // Between the windows of neighbouring outputs.
  int64_t step;
  // For each vector of channels, a vector per tap.
  const int32_t* weights;
  bool in_pairs;
  ColumnTerms terms;
  int64_t channels;
  int64_t pixels;
  void* out;
  int64_t out_stride;
};

struct ByteDepthwiseKernels {
  // Whether DepthwiseLine may hold bytes.
  bool multiplies_bytes;
  // What products of bytes take from each unsigned one first: 0 or 128.
  uint8_t input_offset;
  // A word for each byte of four rows, which are flipped by their masks. It writes whole blocks.
  void (*interleave)(const uint8_t* const (&rows)[4], const uint8_t (&flips)[4], int32_t* out,
                     int64_t size);
  void (*depthwise)(const DepthwiseLine&);

  template <Isa isa>
  static const ByteDepthwiseKernels& compiled();
};

}  // namespace foveal::cpu
