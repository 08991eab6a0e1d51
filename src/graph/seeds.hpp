#pragma once

// A model's random numbers follow from a hidden input. So its kernels stay pure, and no pass can
// take their results for constants.

#include "foveal/ops/random.hpp"
#include "graph/blueprint.hpp"
#include "ops/term.hpp"

namespace foveal::graph {

// Adds that input, unless the blueprint has it. The caller's inputs must all be there.
int slot_of_seeds(Blueprint& blueprint);

// Its values in one run.
class Seeds {
 public:
  // Unless the caller gives a seed, nodes with one of their own go by the number of the model's
  // run, and the others by the system's entropy.
  Seeds(std::optional<uint64_t> given, uint64_t run);

  // For the start of the run, and then for each trip of a loop.
  Tensor next();

 private:
  uint64_t fresh_;
  uint64_t repeatable_;
  uint64_t draws_ = 0;
};

// The random numbers of one node.
class Sampler {
 public:
  // `node` is any number that no other node of the model has.
  Sampler(const ops::Term& seeds, int64_t node, std::optional<uint64_t> own_seed);

  ops::Term numbers(Distribution distribution, const Sizes& shape, float offset = 0,
                    float scale = 1) const;
  // For logits [batch, classes], the i32 classes [batch, samples].
  ops::Term classes(const ops::Term& logits, Size samples) const;

 private:
  ops::Term seed_;
  uint32_t stream_;
};

}  // namespace foveal::graph
