#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

// Columns of unsigned integers of 4 or 8 bits, as a model stores them: each is whole blocks, and
// each block has a scale.
struct BlockColumns {
  const uint8_t* values;
  // [column][block]. Null zero points lie midway.
  const float* scales;
  const float* zero_points;
  int bits;
  int64_t block;
  int64_t blocks;
  int64_t columns;
  int64_t depth;
};

struct BlockKernels {
  // The depth from `begin` to `end`, into f32 [depth][width]. `begin` is a multiple of 128.
  void (*gather)(const BlockColumns&, int64_t begin, int64_t end, float* to, int64_t width);
  // out += a·B for one contiguous row. The workspace has row_workspace() floats.
  void (*multiply_row)(const BlockColumns&, const float* a, float* workspace, float* out);

  template <Isa isa>
  static const BlockKernels& compiled();
};

// The row, a sum for each word of a column, and the rest of a last vector of words.
constexpr int64_t row_workspace(int64_t padded_depth) { return padded_depth / 4 * 5 + 256; }

}  // namespace foveal::cpu
