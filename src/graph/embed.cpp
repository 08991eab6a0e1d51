#include "graph/embed.hpp"

#include "foveal/ops/quantized.hpp"
#include "graph/tracer.hpp"

namespace foveal::graph {

namespace {

class Embedder final : public Tracer {
 public:
  Embedder(const Blueprint& blueprint, Ir& ir) : Tracer(blueprint, ir), model_(blueprint) {}

  NamedValues run(std::vector<Value> inputs) {
    expect(inputs.size() == model_.inputs.size(), "number of inputs", model_.inputs.size(),
           inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Port& port = model_.inputs[i];
      const TensorInfo given = builder().example(inputs[i]);
      check_input(port, given);
      if (given.quantization != port.quantization) {
        inputs[i] = builder().add(Reinterpret{port.quantization}, {inputs[i]}, {})[0];
      }
    }
    NamedValues outputs;
    for (const Value output : take(model_.main, inputs)) {
      outputs.emplace_back(model_.outputs[outputs.size()].name, output);
    }
    return outputs;
  }

 private:
  // A Graph has no subgraphs, so here alone a loop is unrolled.
  void take_loop(const Step& step) override {
    // The trip's number, the condition and the carried values, as the body takes them.
    std::vector<Value> carried;
    for (const int slot : step.inputs) carried.push_back(read(slot));
    const int64_t limit = carried[0].present() ? trip_limit_of(pinned(carried[0])) : INT64_MAX;
    const bool has_condition = carried[1].present();
    if (carried[0].present() && !has_condition) check_trip_count(limit);
    if (!has_condition) carried[1] = builder().constant(Tensor::scalar(true));
    std::vector<ops::Terms> lists(step.empty_lists.size());
    for (int64_t trip = 0; trip < limit && (!has_condition || is_true(pinned(carried[1])));
         ++trip) {
      check_trip_count(++trips_);
      carried[0] = builder().constant(Tensor::scalar(trip));
      const std::vector<Value> results = take(step.bodies[0], carried);
      std::copy_n(results.begin(), carried.size() - 1, carried.begin() + 1);
      for (size_t i = 0; i < lists.size(); ++i) {
        lists[i].push_back(ops::Term(builder(), results[carried.size() - 1 + i]).unsqueeze(0));
      }
    }
    std::vector<Value> outputs(carried.begin() + 2, carried.end());
    for (size_t i = 0; i < lists.size(); ++i) {
      outputs.push_back(lists[i].empty() ? builder().constant(Tensor(step.empty_lists[i]))
                                         : ops::join_along(0, lists[i]).value());
    }
    write(step.outputs, outputs);
  }

  Value import(int slot) override { return builder().constant(model_.slots[slot].constant); }
  std::optional<Sizes> imported_elements(int /*value*/) override { return std::nullopt; }
  void need_data() override {
    unsupported("a shape or a branch depends on the data, so it must run as a Model of its own");
  }

  const Blueprint& model_;
  int64_t trips_ = 0;
};

}  // namespace

NamedValues embed(const Blueprint& blueprint, Graph& graph, const std::vector<Value>& inputs) {
  NamedValues outputs = Embedder(blueprint, graph.ir()).run(inputs);
  graph.ir().files.insert(blueprint.files.begin(), blueprint.files.end());
  return outputs;
}

}  // namespace foveal::graph
