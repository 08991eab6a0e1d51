#pragma once

#include "ops/term.hpp"

namespace foveal::graph {

// Adds terms to a graph.
class GraphComposer : public ops::Composer {
 public:
  explicit GraphComposer(Graph& graph) : graph_(graph) {}
  virtual ~GraphComposer() = default;

  std::vector<Value> add(const Op& op, const std::vector<Value>& inputs) final {
    return graph_.add_all(op, inputs);
  }
  Value constant(const Tensor& values) final { return graph_.constant(values); }
  TensorInfo info(Value value) const final { return graph_.info(value); }

 private:
  Graph& graph_;
};

}  // namespace foveal::graph
