#pragma once

#include <functional>

#include "core/kernel.hpp"

namespace foveal::cpu {

// Weights in a kernel's own order. Constant ones are packed once; others are packed into scratch
// memory at the start of each run.
class PackedWeights {
 public:
  static constexpr size_t no_input = SIZE_MAX;

  // The inputs have the form that the request asks for.
  struct Job {
    const std::byte* weights;
    // Null if there is none.
    const std::byte* companion;
    std::byte* packed;
    float* workspace;
  };

  struct Packing {
    // Tells this packing from others that the node may need.
    Creations::Key key;
    // Positions among the inputs. The companion is optional and packed along: a scale or a bias.
    size_t weights;
    size_t companion = no_input;
    int64_t bytes;
    // `pack(part, job)` fills one of `parts`, with so many floats of workspace.
    int64_t parts;
    int64_t workspace = 0;
    std::function<void(int64_t, const Job&)> pack;
    // Null, or what else tells it from other nodes' packings of the same weights.
    std::function<std::string()> describe = {};
    // Null, or what gives back weights that were packed without a companion.
    std::function<WeightCache::Undo(const Tensor& weights)> make_undo = {};
  };

  // Whether they will be packed once.
  static bool are_constant(const Request& request, size_t weights, size_t companion);

  PackedWeights() = default;
  PackedWeights(Kernel& kernel, Request& request, Packing packing);

  bool is_substituted() const { return is_substituted_; }
  const std::byte* get(const RunContext& context) const;

 private:
  Tensor create(const Request& request) const;
  void pack(Executor& executor, const Job& job) const;

  Packing packing_;
  bool has_companion_ = false;
  bool is_substituted_ = false;
  std::shared_ptr<const Tensor> constant_;
  Scratch<std::byte> scratch_;
  Scratch<float> workspace_;
};

// As many of these bytes as can wait in the cache beside what a kernel works on.
Window worth_prefetching(Window bytes);

}  // namespace foveal::cpu
