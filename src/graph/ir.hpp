#pragma once

// A network for one set of input shapes. Values are indices into Ir::values.

#include <string>
#include <vector>

#include "foveal/model.hpp"

namespace foveal::graph {

inline constexpr int no_value = -1;

struct ValueData {
  // Dense. Placement decides the real strides.
  TensorInfo info;
  Tensor constant = {};
  std::string name = {};
};

struct Node {
  Op op;
  // As many as the operator declares, with no_value for those left out.
  std::vector<int> inputs;
  std::vector<int> outputs;
  std::string name;
  // The operator, and what passes have fused into it.
  std::string label;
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
  // Those that add_model has read.
  std::set<std::filesystem::path> files;

  int add_value(ValueData data) {
    values.push_back(std::move(data));
    return static_cast<int>(values.size()) - 1;
  }

  Argument argument(int value) const {
    if (value == no_value) return {};
    return values[value].constant.present() ? constant(values[value].constant)
                                            : Argument(values[value].info);
  }
};

}  // namespace foveal::graph
