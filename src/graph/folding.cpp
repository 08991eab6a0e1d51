#include "graph/folding.hpp"

#include "core/elements.hpp"
#include "core/fork.hpp"
#include "core/memory.hpp"
#include "core/strides.hpp"
#include "foveal/operator.hpp"
#include "ops/definition.hpp"

namespace foveal::graph {

std::vector<Tensor> evaluate(const Op& op, const std::vector<Tensor>& inputs) {
  if (const auto view_of = ops::definition_of(op).view) {
    std::vector<Argument> arguments(inputs.begin(), inputs.end());
    const TensorInfo output = ops::infer(op, arguments)[0];
    if (const std::optional<ops::View> view = view_of(op, arguments[0], output.shape)) {
      const std::byte* data = inputs[0].raw_data() + view->offset * size_of(output.type);
      return {Tensor::view(output.with_strides(view->strides), data, inputs[0].owner())};
    }
  }
  // A broadcast constant takes no memory, however long it takes to read.
  for (const Tensor& input : inputs) {
    if (input.present() && may_overlap_itself(input.info())) expect_room(input.info().bytes());
  }
  return compute(op, inputs, computed_once([] { return Device("cpu", {.threads = 1}); }));
}

long double exact_value(const Tensor& scalar) {
  expect(scalar.elements() == 1, "a scalar input", "one value", scalar.elements());
  if (scalar.type() == DataType::i64) return *scalar.data<const int64_t>();
  if (scalar.type() == DataType::u64) return *scalar.data<const uint64_t>();
  return read_real(scalar.info(), scalar.raw_data());
}

}  // namespace foveal::graph
