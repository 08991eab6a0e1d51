#include "import/onnx/random.hpp"

#include <bit>

#include "graph/seeds.hpp"
#include "import/onnx/tensors.hpp"

namespace foveal::onnx {

namespace {

graph::Sampler sampler_of(const Call& call, size_t inputs) {
  expect(call.inputs().size() == inputs + 1, "number of inputs", inputs, call.inputs().size() - 1);
  std::optional<uint64_t> seed;
  if (call.has("seed")) seed = std::bit_cast<uint32_t>(call.real("seed", 0));
  return {call.inputs().back(), call.integer("node"), seed};
}

Term in_dtype(const Call& call, const Term& x, DataType fallback) {
  return x.cast(call.has("dtype") ? required_data_type(call.integer("dtype")) : fallback);
}

template <Distribution Kind, bool IsLike>
Terms random_tensor(Call& call) {
  const graph::Sampler sampler = sampler_of(call, IsLike ? 1 : 0);
  const Sizes shape = IsLike ? call[0].sizes() : Sizes(call.dims("shape"));
  const float low = call.real("low", 0);
  const Term numbers =
      Kind == Distribution::normal
          ? sampler.numbers(Kind, shape, call.real("mean", 0), call.real("scale", 1))
          : sampler.numbers(Kind, shape, low, call.real("high", 1) - low);
  const Term result = in_dtype(call, numbers, IsLike ? call[0].type() : DataType::f32);
  expect(is_float(result.type()), "dtype", "a float type", result.type());
  return {result};
}

Terms bernoulli(Call& call) {
  const graph::Sampler sampler = sampler_of(call, 1);
  const Term chances = call[0].cast(DataType::f32);
  const Term points = sampler.numbers(Distribution::uniform, chances.sizes());
  return {in_dtype(call, points.apply(BinaryKind::less, chances), call[0].type())};
}

Terms multinomial(Call& call) {
  const Term classes = sampler_of(call, 1).classes(call[0], call.integer("sample_size", 1));
  return {in_dtype(call, classes, DataType::i32)};
}

}  // namespace

Converters random_converters() {
  using enum Distribution;
  return {{"Bernoulli", bernoulli, "dtype seed"},
          {"Multinomial", multinomial, "dtype sample_size seed"},
          {"RandomNormal", random_tensor<normal, false>, "dtype mean scale seed shape"},
          {"RandomNormalLike", random_tensor<normal, true>, "dtype mean scale seed"},
          {"RandomUniform", random_tensor<uniform, false>, "dtype high low seed shape"},
          {"RandomUniformLike", random_tensor<uniform, true>, "dtype high low seed"}};
}

void supply_seeds(NodeSettings& node, graph::Step& step, graph::Blueprint& blueprint) {
  const std::string& type = node.op_type;
  if (!type.starts_with("Random") && type != "Bernoulli" && type != "Multinomial") return;
  step.inputs.push_back(graph::slot_of_seeds(blueprint));
  node.attributes["node"].integers = {std::ssize(blueprint.slots)};
}

}  // namespace foveal::onnx
