#pragma once

#include <unordered_map>

#include "graph/blueprint.hpp"
#include "graph/builder.hpp"

namespace foveal::graph {

// Takes a blueprint's steps into a graph. A branch whose condition is known goes in line.
class Tracer {
 public:
  Ir& ir() const { return ir_; }

  // The elements of one of a step's inputs, for a step whose result's shape depends on them. If
  // they depend on the data, all that comes before the step is run first.
  Sizes integers(Value input);
  // As the bits of doubles.
  Sizes reals(Value input);
  Tensor pinned(Value input);

 protected:
  Tracer(const Blueprint& blueprint, Ir& ir) : blueprint_(blueprint), ir_(ir), builder_(ir) {}
  ~Tracer() = default;

  void take(const Step& step);
  // Returns its outputs.
  std::vector<Value> take(const Subgraph& body, const std::vector<Value>& inputs);
  // Of an operation.
  std::vector<Value> expand(const Step& step);
  Value read(int slot);
  void write(const std::vector<int>& slots, const std::vector<Value>& values);

  virtual void take_operation(const Step& step) { write(step.outputs, expand(step)); }
  virtual void take_loop(const Step& step) = 0;
  // A slot that no step so far has written.
  virtual Value import(int slot) = 0;
  // The elements of an imported value, or none.
  virtual std::optional<Sizes> imported_elements(int value) = 0;
  // Throws, since a step needs what only running the graph can tell.
  virtual void need_data() = 0;

  Builder& builder() { return builder_; }
  // The slots that steps have written, in order, and what each slot holds.
  std::vector<int>& written() { return written_; }
  std::unordered_map<int, Value>& values() { return values_; }

 private:
  Sizes elements(Value input);
  const Node* producer_of(int value) const;
  bool follows_from_imports(int value, int& budget) const;
  std::optional<Sizes> derive(int value);

  const Blueprint& blueprint_;
  Ir& ir_;
  Builder builder_;
  std::unordered_map<int, Value> values_;
  std::vector<int> written_;
};

}  // namespace foveal::graph
