#pragma once

#include "graph/ir.hpp"
#include "ops/term.hpp"

namespace foveal::graph {

// Adds nodes to a graph. What follows from constants becomes a constant, and small results that
// follow from sizes become literals, so a model's own arithmetic on shapes leaves no node.
class Builder : public ops::Composer {
 public:
  explicit Builder(Ir& ir) : ir_(ir) {}
  virtual ~Builder() = default;

  std::vector<Value> add(const Op& op, const std::vector<Value>& inputs,
                         const Sizes& options) final {
    return add({op, {}, {}, {}, {}, options}, inputs);
  }
  // The node needs only its operator, and may have a name and size options.
  std::vector<Value> add(Node node, const std::vector<Value>& inputs);
  Value constant(const Tensor& values) final;
  Value literal(const Sizes& numbers) final;
  TensorInfo example(Value value) const final { return data_of(value).example; }
  Sizes sizes(Value value) const final { return data_of(value).sizes; }
  // Not present() unless it is a constant.
  Tensor constant_of(Value value) const { return data_of(value).constant; }

 private:
  const ValueData& data_of(Value value) const;
  std::vector<Value> fold(const Node& node);
  std::optional<Sizes> literal_result(const Node& node) const;
  bool is_small_and_known(int value) const;
  void set_elements(int value, const Sizes& elements);

  Ir& ir_;
};

}  // namespace foveal::graph
