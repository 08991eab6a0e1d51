#pragma once

#include "cpu/kernels/isa.hpp"
#include "foveal/data_type.hpp"

namespace foveal::cpu {

// A function of the elements of a and b, with the parameters p.
struct PixelMap {
  enum class Function {
    // These are computed in f32, and take any types.
    scale,                // p0·a + p1
    weighted_sum,         // p0·a + p1·b + p2
    product,              // p0·a·b
    add_square,           // b + p0·a², with the product rounded down if p1 is 1
    absolute_difference,  //
    minimum,              //
    maximum,              //
    l1,                   //
    l2,                   //
    phase,                // p0·turns, rounded if p2 is 1, and modulo p1
    choose,               // p2 where a is from p0 to p1, else p3. NaN for either stands for a
    // Between integers: a·2^p0, rounded down, and wrapped if p1 is 1.
    shift,
    // These take one integer type throughout, and count bytes.
    bitwise_and,
    bitwise_or,
    bitwise_xor,
    bitwise_not,
  };

  Function function;
  float p[4] = {};
  DataType a = DataType::none;
  DataType b = DataType::none;
  DataType out = DataType::none;
};

// `out` may be `x`.
struct ByteRows {
  const uint8_t* x;
  int64_t x_stride;
  uint8_t* out;
  int64_t out_stride;
  int64_t rows;
  int64_t size;
};

struct PixelKernels {
  // `out` may be a or b.
  void (*map)(const PixelMap&, const void* a, const void* b, void* out, int64_t size);
  void (*look_up)(const uint8_t* table, const ByteRows&);
  // Blends the lookups in four tables: across by a weight per pixel, and then down by one.
  void (*blend_tables)(const uint8_t* const (&tables)[4], const float* across, float down,
                       const uint8_t* pixels, uint8_t* out, int64_t size);

  template <Isa isa>
  static const PixelKernels& compiled();
};

}  // namespace foveal::cpu
