#pragma once

#include <functional>

#include "core/kernel.hpp"

namespace foveal::cpu {

// Weights in a kernel's own order. Constant ones are packed once; others are packed into scratch
// memory at the start of each run.
class PackedWeights {
 public:
  static constexpr size_t no_scale = SIZE_MAX;

  struct Packing {
    // Tells this packing from others of the same weights. Its last number is left for the input.
    Creations::Key key;
    // The positions of the weights and of their optional scale among the inputs.
    size_t weights;
    size_t scale = no_scale;
    // In floats.
    int64_t size;
    // `pack(part, weights, scale or null, packed)` fills one of `parts`. The weights have the f32
    // form that the request asks for.
    int64_t parts;
    std::function<void(int64_t, const float*, const float*, float*)> pack;
    // Null, or what gives back weights that were packed without a scale.
    std::function<WeightCache::Undo()> make_undo = {};
  };

  PackedWeights() = default;
  PackedWeights(Kernel& kernel, Request& request, Packing packing);

  const float* get(const RunContext& context) const;

 private:
  Tensor create(const Request& request) const;
  void pack(Executor& executor, const float* weights, const float* scale, float* packed) const;

  Packing packing_;
  bool has_scale_ = false;
  bool is_substituted_ = false;
  std::shared_ptr<const Tensor> constant_;
  Scratch<float> scratch_;
};

}  // namespace foveal::cpu
