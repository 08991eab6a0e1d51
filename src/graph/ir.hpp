#pragma once

// A network as plain data, whose sizes are expressions. Values are indices into Ir::values.

#include <string>
#include <vector>

#include "core/symbols.hpp"
#include "foveal/model.hpp"

namespace foveal::graph {

inline constexpr int no_value = -1;

struct ValueData {
  // Dense, with the sizes of one example. Placement decides the real strides.
  TensorInfo example;
  Sizes sizes = example.shape;
  Tensor constant = {};
  std::string name = {};
  // A literal is a few elements that follow from sizes alone, and that no node makes.
  Sizes literal = {};

  static ValueData of(const Tensor& values) {
    return {values.info().dense(), values.shape(), values};
  }
  bool is_literal() const { return !literal.empty(); }
  // The same type, quantization and shape, whatever the sizes.
  bool is_like(const ValueData& other) const {
    return example == other.example && sizes.is(other.sizes);
  }
};

struct Node {
  // For the example.
  Op op;
  // As many as the operator declares, with no_value for those left out.
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::string name;
  // The operator, and what passes have fused into it.
  std::string label;
  // The operator's SizeOptions, if some are expressions.
  Sizes size_options = {};
};

struct Boundary {
  Port port;
  int value;
};

struct Ir {
  std::vector<ValueData> values;
  // Each comes after those that it reads from.
  std::vector<Node> nodes;
  std::vector<Boundary> inputs;
  std::vector<Boundary> outputs;
  std::shared_ptr<Symbols> symbols = std::make_shared<Symbols>();
  // Those that add_model has read.
  std::set<std::filesystem::path> files = {};

  int add_value(ValueData data) {
    values.push_back(std::move(data));
    return static_cast<int>(values.size()) - 1;
  }

  Argument argument(int value) const {
    if (value == no_value) return {};
    return values[value].constant.present() ? constant(values[value].constant)
                                            : Argument(values[value].example);
  }
};

}  // namespace foveal::graph
