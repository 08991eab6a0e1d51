#pragma once

// Exact products of unsigned and signed bytes. This folder is also compiled for the instruction
// sets that add four such products in one step.

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// A sum becomes a byte by one multiply in f32, rounding half to even, and then this. Signed results
// are made as unsigned ones, and their top bit is flipped.
struct Requantization {
  int16_t zero_point = 0;
  uint8_t low = 0;
  uint8_t high = 255;
  uint8_t flip = 0;
};

// Each has an entry per column, and slack for a whole panel.
struct ColumnTerms {
  const int32_t* bias;
  // Null to store the sums themselves.
  const float* multipliers;
  Requantization requantization;
};

// A run of a row of A, in fours of bytes.
struct ByteSegment {
  int64_t offset;
  int64_t fours;
};

// Some rows of A against one panel of B.
struct ByteBlock {
  const uint8_t* a;
  const int64_t* row_offsets;
  int64_t rows;
  const ByteSegment* segments;
  int64_t segment_count;
  // For each four of depth, four bytes for each column. The columns are padded to whole vectors.
  const int8_t* b;
  int64_t columns;
  ColumnTerms terms;
  // Null, or each row's sum, which counts once for each of its column's `row_factors`.
  const int32_t* row_sums;
  const int32_t* row_factors;
  void* out;
  int64_t out_stride;
  // The weights that come next, which are fetched meanwhile.
  const int8_t* next;
  int64_t next_bytes;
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

struct ProductKernels {
  // The most vectors of columns in a panel.
  int64_t panel_vectors;
  // Whether DepthwiseLine may hold bytes.
  bool multiplies_bytes;
  // What products of bytes take from each unsigned one first: 0 or 128.
  uint8_t input_offset;
  // Null, or reorders in place what a panel of so many vectors has for one segment.
  void (*arrange)(int8_t* run, int64_t fours, int64_t vectors);
  void (*multiply)(const ByteBlock&);
  // A word for each byte of four rows, which are flipped by their masks. It writes whole blocks.
  void (*interleave)(const uint8_t* const (&rows)[4], const uint8_t (&flips)[4], int32_t* out,
                     int64_t size);
  void (*depthwise)(const DepthwiseLine&);
  // Does nothing but multiply, and returns the number of operations.
  double (*spin)(int64_t rounds);

  template <Isa isa>
  static const ProductKernels& compiled();
};

inline const ProductKernels& product_kernels(Isa isa) {
#if defined(__x86_64__)
  if (isa == Isa::avx512_vnni) return ProductKernels::compiled<Isa::avx512_vnni>();
  if (isa == Isa::avx2_vnni) return ProductKernels::compiled<Isa::avx2_vnni>();
#else
  if (isa >= Isa::neon_i8mm) return ProductKernels::compiled<Isa::neon_i8mm>();
  if (isa == Isa::neon_dot) return ProductKernels::compiled<Isa::neon_dot>();
#endif
  return kernels_for<ProductKernels>(isa);
}

}  // namespace foveal::cpu
