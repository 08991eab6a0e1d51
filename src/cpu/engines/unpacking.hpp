#pragma once

// Gives back f32 weights from their panels, so that a model with free axes need not hold both.

#include "core/weight_cache.hpp"
#include "cpu/kernels/panels.hpp"

namespace foveal::cpu {

struct PlacedPanel {
  // Without its addresses.
  Gathering gathering;
  // Where it begins: in the weights' elements, and in the packed bytes.
  int64_t source;
  int64_t offset;
};

WeightCache::Undo unpacking(std::vector<PlacedPanel> panels);
// For split bf16, which loses the last bits of each weight. This keeps a byte of those.
WeightCache::Undo unsplitting(std::vector<PlacedPanel> panels, const Tensor& weights);

}  // namespace foveal::cpu
