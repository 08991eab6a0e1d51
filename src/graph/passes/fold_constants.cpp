#include "graph/folding.hpp"
#include "graph/passes/passes.hpp"

namespace foveal::graph {

void fold_constants(Ir& ir, WeightCache& weights) {
  std::erase_if(ir.nodes, [&](const Node& node) {
    if (!node.size_options.empty()) return false;
    std::vector<Tensor> inputs;
    for (const int input : node.inputs) {
      inputs.push_back(input == no_value ? Tensor() : ir.values[input].constant);
      if (input != no_value && !inputs.back().present()) return false;
    }
    const auto compute = [&] { return evaluate(node.op, inputs); };
    std::vector<Tensor> results;
    if (!inputs.empty() && dequantizes(node.op, inputs[0].info())) {
      // Plans then find the same floats, and share what they pack from them.
      const Quantization& q = inputs[0].info().quantization;
      const auto bits = [](const auto& list) {
        return std::string(reinterpret_cast<const char*>(list.data()), 4 * list.size());
      };
      const std::string key =
          fmt::format("{} {} ", ir.values[node.outputs[0]].example.type, q.axis()) +
          bits(q.scales()) + bits(q.zero_points());
      results = {weights.get(inputs[0], key, [&] { return compute()[0]; })};
    } else {
      results = compute();
    }
    for (size_t i = 0; i < results.size(); ++i) ir.values[node.outputs[i]].constant = results[i];
    return true;
  });
}

}  // namespace foveal::graph
