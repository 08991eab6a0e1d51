#include <bit>

#include "graph/seeds.hpp"
#include "import/tflite/call.hpp"

namespace foveal::tflite {

namespace {

// Two seeds of 0 stand for none.
graph::Sampler sampler_in(Call& call, size_t inputs) {
  expect(call.input_count() == inputs + 1, "number of inputs", inputs, call.input_count() - 1);
  const auto first = std::bit_cast<uint64_t>(call.option("seed", 0));
  const auto second = std::bit_cast<uint64_t>(call.option("seed2", 0));
  std::optional<uint64_t> seed;
  if (first != 0 || second != 0) seed = first ^ std::rotl(second, 32);
  return {call.stored(inputs), call.number(), seed};
}

template <Distribution Kind>
Terms draw_numbers(Call& call) {
  const graph::Sampler sampler = sampler_in(call, 1);
  return {sampler.numbers(Kind, call.sizes_in(0))};
}

Terms draw_classes(Call& call) {
  const graph::Sampler sampler = sampler_in(call, 2);
  return {sampler.classes(call[0], call.size_in(1))};
}

}  // namespace

Converters random_converters() {
  const std::vector<Field> seeds = {{"seed", Field::wide}, {"seed2", Field::wide}};
  return {
      {"MULTINOMIAL", draw_classes, Copies::none, seeds, Trait::random},
      {"RANDOM_STANDARD_NORMAL", draw_numbers<Distribution::normal>, Copies::none, seeds,
       Trait::random},
      {"RANDOM_UNIFORM", draw_numbers<Distribution::uniform>, Copies::none, seeds, Trait::random},
  };
}

}  // namespace foveal::tflite
