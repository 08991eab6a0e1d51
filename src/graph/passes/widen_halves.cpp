// A device that computes in f32 would convert around each kernel. This makes the conversions nodes,
// and leaves out those that cancel: a value is rounded to 16 bits only where something reads it so.

#include <map>

#include "foveal/ops/elementwise.hpp"
#include "graph/folding.hpp"
#include "graph/passes/passes.hpp"
#include "ops/definition.hpp"

namespace foveal::graph {

namespace {

class Widener {
 public:
  explicit Widener(Ir& ir) : ir_(ir) {}

  void run() {
    for (Node& node : std::exchange(ir_.nodes, {})) {
      is_better_wide(node) ? add_wide(std::move(node)) : ir_.nodes.push_back(std::move(node));
    }
  }

 private:
  bool is_half(int value) const {
    return value != no_value && is_float(ir_.values[value].example.type) &&
           size_of(ir_.values[value].example.type) == 2;
  }

  // What only moves elements does so in the type that they already have.
  bool is_better_wide(const Node& node) const {
    const ops::Definition& definition = ops::definition_of(node.op);
    const auto is_narrow = [&](int input) { return is_half(input) && !computed_.contains(input); };
    if (node.inputs.empty() || !is_half(node.inputs[0])) return false;
    return definition.computes_in_f32 ||
           (definition.elements == ops::Elements::moved &&
            std::none_of(node.inputs.begin(), node.inputs.end(), is_narrow));
  }

  int add_twin(int value) {
    const ValueData& data = ir_.values[value];
    return wide_[value] =
               data.constant.present()
                   ? ir_.add_value(ValueData::of(evaluate(Cast{DataType::f32}, {data.constant})[0]))
                   : ir_.add_value({{DataType::f32, data.example.shape},
                                    data.sizes,
                                    {},
                                    data.name + " (f32)"});
  }

  int widened(int value, const Node& reader) {
    if (wide_.contains(value)) return wide_.at(value);
    const int twin = add_twin(value);
    if (!ir_.values[value].constant.present()) {
      ir_.nodes.push_back({Cast{DataType::f32}, {value}, {twin}, reader.name, "widen"});
    }
    return twin;
  }

  void add_wide(Node node) {
    // A product's kernel converts its weights as it packs or reads them.
    const bool has_weights = ops::definition_of(node.op).flops != nullptr;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      int& input = node.inputs[i];
      const bool stays = has_weights && i == 1 && !computed_.contains(input);
      if (is_half(input) && !stays) input = widened(input, node);
    }
    const std::vector<int> outputs = node.outputs;
    for (int& output : node.outputs) {
      if (is_half(output)) output = add_twin(output);
    }
    ir_.nodes.push_back(node);
    for (const int output : outputs) {
      if (!is_half(output)) continue;
      computed_.insert(output);
      // The node's result keeps the model's name for it.
      ir_.values[wide_.at(output)].name = ir_.values[output].name;
      ir_.values[output].name += " (rounded)";
      ir_.nodes.push_back({Cast{ir_.values[output].example.type},
                           {wide_.at(output)},
                           {output},
                           node.name,
                           "narrow"});
    }
  }

  Ir& ir_;
  // From a value of 16 bits to the same in f32, and those whose f32 form came first.
  std::map<int, int> wide_;
  std::set<int> computed_;
};

}  // namespace

void widen_halves(Ir& ir) { Widener(ir).run(); }

}  // namespace foveal::graph
