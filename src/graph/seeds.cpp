#include "graph/seeds.hpp"

#include <unistd.h>

namespace foveal::graph {

namespace {

// Asked for in each run, so that forked processes do not repeat each other.
uint64_t system_entropy() {
  uint64_t bits = 0;
  if (getentropy(&bits, sizeof bits) != 0) {
    fail(ErrorKind::device, "the system has no entropy to give: run the model with a seed");
  }
  return bits;
}

// The top bit keeps it apart from those that are nodes' numbers.
uint32_t stream_of(uint64_t own_seed) {
  return static_cast<uint32_t>(own_seed * 0x9E3779B97F4A7C15 >> 33) | 1U << 31;
}

}  // namespace

int slot_of_seeds(Blueprint& blueprint) {
  if (!blueprint.seeds_input) {
    blueprint.seeds_input = blueprint.inputs.size();
    blueprint.inputs.push_back({"(seeds)", DataType::u64, Shape{4}});
    blueprint.main.inputs.push_back(static_cast<int>(blueprint.slots.size()));
    blueprint.slots.push_back({blueprint.inputs.back().name});
  }
  return blueprint.main.inputs[*blueprint.seeds_input];
}

Seeds::Seeds(std::optional<uint64_t> given, uint64_t run)
    : fresh_(given ? *given : system_entropy()), repeatable_(given.value_or(run)) {}

Tensor Seeds::next() {
  const uint64_t draw = draws_++;
  return Tensor::from(std::vector{fresh_, draw, repeatable_, draw}, {4});
}

Sampler::Sampler(const ops::Term& seeds, int64_t node, std::optional<uint64_t> own_seed)
    : seed_(own_seed ? seeds.slice(0, 2, 4) : seeds.slice(0, 0, 2)),
      stream_(own_seed ? stream_of(*own_seed) : static_cast<uint32_t>(node)) {}

ops::Term Sampler::numbers(Distribution distribution, const Sizes& shape, float offset,
                           float scale) const {
  return seed_.apply(
      RandomNumbers{Shape::filled(shape.rank(), 0), distribution, offset, scale, stream_}, {},
      shape);
}

ops::Term Sampler::classes(const ops::Term& logits, Size samples) const {
  expect(logits.rank() == 2 && logits.size(1) > 0, "logits", "the shape [batch, classes]",
         logits.sizes());
  const ops::Term x = logits.cast(DataType::f32);
  const ops::Term bounds = (x - x.reduce(ReduceKind::max, {1}))
                               .apply(UnaryKind::exp)
                               .apply(CumulativeSum{1})
                               .unsqueeze(1);
  const ops::Term points =
      numbers(Distribution::uniform, {x.size(0), samples, 1}) * bounds.slice(2, -1, INT64_MAX);
  return bounds.apply(BinaryKind::less_equal, points)
      .cast(DataType::i32)
      .apply(Reduce{ReduceKind::sum, {2}, false});
}

}  // namespace foveal::graph
