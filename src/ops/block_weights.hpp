#pragma once

// Integers of 4 or 8 bits with a scale for each block of them.

#include "ops/definition.hpp"

namespace foveal::ops {

// How integers of 4 bits are stored: two to a byte, the first in its low half.
struct Nibbles {
  Shape shape;
  bool is_signed = false;

  FOVEAL_OPTIONS(shape, is_signed)
};

// (values − zero points) × scales, in f32. Inputs: integers; f32 scales, of the same shape but that
// `axis` counts blocks; and optional f32 zero points like those.
struct DequantizeBlocks {
  static constexpr std::string_view name = "dequantize_blocks";
  int axis = 0;
  int64_t block = 1;
  // Unless its shape is empty, the integers are a list of u8 that hold these.
  Nibbles nibbles = {};

  FOVEAL_OPTIONS(axis, block, nibbles)
};

// A matmul with transpose_b, whose b is unsigned integers in blocks along its rows.
//
// Inputs: a in f32; b as u8 [N, whole blocks' bytes]; the matmul's bias and residual; f32 scales
// [N, blocks]; and optional zero points like those, which otherwise lie midway.
struct BlockProduct {
  static constexpr std::string_view name = "block_product";
  enum : size_t { scales = 4, zero_points };
  Op op;
  int bits = 4;
  int64_t block = 32;
  // Whether the model allows operands as coarse as bf16.
  bool allows_bf16 = false;

  FOVEAL_OPTIONS(op, bits, block, allows_bf16)
};

// Whether a BlockProduct can have blocks of that size.
bool is_product_block(int64_t block);

// From u8 [..., n] to the integers [..., 2·n] that they hold, as u8 or i8.
Term unpack_nibbles(const Term& bytes, bool is_signed);
// From a list of such bytes.
Term unpack_nibbles(const Term& bytes, const Nibbles& nibbles);
// As DequantizeBlocks, on whole integers. A scalar zero point serves all.
Term dequantize_blocks(Composer& composer, const Term& values, const Term& scales,
                       const Term& zero_points, int axis, int64_t block);

}  // namespace foveal::ops
