#pragma once

#include <optional>

#include "foveal/ops/elementwise.hpp"
#include "graph/ir.hpp"

namespace foveal::graph {

// What passes ask of a graph. A pass goes through the nodes in order, and rewrites a node to do the
// work of earlier ones too. Those are then dead, and the values that remain keep their names.
class Editor {
 public:
  explicit Editor(Ir& ir);

  // Its shape is that of one example.
  const TensorInfo& example(int value) const { return ir_.values[value].example; }
  const Sizes& sizes(int value) const { return ir_.values[value].sizes; }
  bool are_alike(int a, int b) const { return ir_.values[a].is_like(ir_.values[b]); }
  // Not present() unless `value` is a constant.
  Tensor constant(int value) const {
    return value == no_value ? Tensor() : ir_.values[value].constant;
  }
  // The value of a constant that has one element.
  std::optional<double> scalar(int value) const;
  int add_constant(const Tensor& values);

  // How often nodes and the graph's outputs name it.
  int readers(int value) const { return readers_[value]; }
  // The node that makes `value`, if it is an operator of type T.
  template <OpOptions T>
  const Node* producer(int value) const {
    const Node* node = value == no_value ? nullptr : producers_[value];
    return node != nullptr && node->op.as<T>() != nullptr ? node : nullptr;
  }
  // The same, if nothing else reads the value.
  template <OpOptions T>
  const Node* sole_producer(int value) const {
    return value != no_value && readers_[value] == 1 ? producer<T>(value) : nullptr;
  }
  const Node* sole_producer(int value) const {
    return readers_[value] == 1 ? producers_[value] : nullptr;
  }
  // The same for a product with a float result, which an operator may wrap.
  const Node* sole_product(int value) const;

  // Makes `node` a version of `earlier`, with other options and inputs.
  static void absorb(Node& node, const Node& earlier, Op op, std::vector<int> inputs);

 private:
  Ir& ir_;
  std::vector<const Node*> producers_;
  std::vector<int> readers_;
};

// Whether `node` is that kind of Binary, with no activation.
bool is_binary(const Node& node, BinaryKind kind);

}  // namespace foveal::graph
