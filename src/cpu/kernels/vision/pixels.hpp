#pragma once

#include "cpu/kernels/isa.hpp"
#include "foveal/data_type.hpp"
#include "tables/parameters.hpp"

namespace foveal::cpu {

// `out` may be `x`.
struct ByteRows {
  const uint8_t* x;
  int64_t x_stride;
  uint8_t* out;
  int64_t out_stride;
  int64_t rows;
  int64_t size;
};

// Rows of `size` elements, so many bytes apart in a, b and `out`, which may be one of them.
struct PixelRows {
  const void* a;
  const void* b;
  void* out;
  int64_t strides[3];
  int64_t rows;
  int64_t size;
};

struct PixelKernels {
  void (*map)(const PixelMap&, const PixelRows&);
  void (*look_up)(const uint8_t* table, const ByteRows&);
  // Blends the lookups in four tables: across by a weight per pixel, and then down by one.
  void (*blend_tables)(const uint8_t* const (&tables)[4], const float* across, float down,
                       const uint8_t* pixels, uint8_t* out, int64_t size);
  // 255 where each plane is within its two bounds. Unless those are in the wrong order, a pixel of
  // the type can have them.
  void (*in_range)(DataType, const void* const* planes, int64_t channels, const float (*bounds)[2],
                   uint8_t* out, int64_t size);

  template <Isa isa>
  static const PixelKernels& compiled();
};

}  // namespace foveal::cpu
