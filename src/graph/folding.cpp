#include "graph/folding.hpp"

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
  return compute(op, inputs, Device("cpu", {.threads = 1}));
}

}  // namespace foveal::graph
