#include "foveal/ops/random.hpp"

#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

Outputs infer_random_numbers(const RandomNumbers& op, Inputs inputs) {
  const TensorInfo& seed = inputs[0];
  expect(is_integer(seed.type) && !seed.is_quantized() && seed.rank() <= 1 &&
             (seed.elements() == 1 || seed.elements() == 2),
         "seed", "one or two integers", seed);
  expect_enum(op.distribution, Distribution::normal, "distribution");
  expect(std::in_range<uint32_t>(op.stream), "stream", "0 to 2^32 - 1", op.stream);
  return {{DataType::f32, op.shape}};
}

std::vector<Sizes> random_sizes(const Op& /*op*/, const SizedNode& node) { return {node.options}; }

}  // namespace

Definitions random_ops() {
  return {{.options = described<RandomNumbers>,
           .inputs = {"seed"},
           .infer = typed<infer_random_numbers>,
           .sizes = random_sizes,
           .size_options = size_options<RandomNumbers, &RandomNumbers::shape>()}};
}

}  // namespace foveal::ops
