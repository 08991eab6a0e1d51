#include "graph/embed.hpp"

#include "core/errors.hpp"
#include "foveal/ops/quantized.hpp"
#include "graph/ir.hpp"

namespace foveal::graph {

namespace {

class Embedder final : public Tracer {
 public:
  Embedder(const Blueprint& blueprint, Graph& graph)
      : blueprint_(blueprint), graph_(graph), values_(blueprint.slots.size()) {}

  Graph& graph() override { return graph_; }

  Tensor contents(Value input) override {
    Tensor constant = graph_.constant_of(input);
    if (!constant.present()) {
      unsupported("a shape or a branch depends on the data, so it must run as a Model of its own");
    }
    return constant;
  }

  NamedValues run(const std::vector<Value>& inputs) {
    expect(inputs.size() == blueprint_.inputs.size(), "number of inputs", blueprint_.inputs.size(),
           inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Port& port = blueprint_.inputs[i];
      const TensorInfo given = graph_.info(inputs[i]);
      check_input(port, given);
      values_[blueprint_.input_slots[i]] =
          given.quantization == port.quantization
              ? inputs[i]
              : graph_.add(Reinterpret{port.quantization}, {inputs[i]});
    }
    for (size_t next = 0; next < blueprint_.steps.size();) {
      const Step& step = blueprint_.steps[next];
      next = in_context(fmt::format("node \"{}\"", step.name), [&] {
        if (take(step)) return next + 1;
        if (step.target < next) check_trip_count(++trips_);
        return step.target;
      });
    }
    NamedValues outputs;
    for (size_t i = 0; i < blueprint_.outputs.size(); ++i) {
      outputs.emplace_back(blueprint_.outputs[i].name, read(blueprint_.output_slots[i]));
    }
    return outputs;
  }

 private:
  Value read(int slot) {
    if (slot == no_slot) return {};
    if (!values_[slot].present()) values_[slot] = graph_.constant(blueprint_.slots[slot].constant);
    if (!values_[slot].present()) {
      invalid("\"{}\" is read before it is computed", blueprint_.slots[slot].name);
    }
    return values_[slot];
  }

  // Returns false for a jump that is taken.
  bool take(const Step& step) {
    std::vector<Value> inputs;
    for (const int slot : step.inputs) inputs.push_back(read(slot));
    if (!step.expand) return !inputs.empty() && is_true(contents(inputs[0]));
    std::vector<Node>& nodes = graph_.ir().nodes;
    const size_t first_node = nodes.size();
    const std::vector<Value> results = step.expand(*this, inputs);
    for (size_t i = first_node; i < nodes.size(); ++i) nodes[i].name = step.name;
    for (size_t i = 0; i < step.outputs.size(); ++i) {
      if (step.outputs[i] != no_slot) values_[step.outputs[i]] = result_of(results, i);
    }
    return true;
  }

  const Blueprint& blueprint_;
  Graph& graph_;
  std::vector<Value> values_;
  int64_t trips_ = 0;
};

}  // namespace

NamedValues embed(const Blueprint& blueprint, Graph& graph, const std::vector<Value>& inputs) {
  NamedValues outputs = Embedder(blueprint, graph).run(inputs);
  graph.ir().files.insert(blueprint.files.begin(), blueprint.files.end());
  return outputs;
}

}  // namespace foveal::graph
