#pragma once

// What the standard's attention operators share with ONNX Runtime's.

#include "import/onnx/call.hpp"

namespace foveal::onnx {

// [batch, heads, sequence, size], from that or from [batch, sequence, heads × size].
Term by_head(const Term& x, int64_t heads);
Term merge_heads(const Term& x);

// Rotates pairs of the first elements of each head. The tables are [batch, sequence, pairs].
Term rotated(const Term& x, const Term& cosines, const Term& sines, bool interleaved);

}  // namespace foveal::onnx
