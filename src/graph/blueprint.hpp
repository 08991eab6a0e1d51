#pragma once

// A model before its shapes are known: a list of steps over numbered slots. Tracing the steps with
// real shapes builds a Graph. Everything that depends only on shapes then folds to constants, so a
// step, such as an importer's, is written as if the model were static.

#include <functional>
#include <string>
#include <vector>

#include "foveal/model.hpp"

namespace foveal::graph {

inline constexpr int no_slot = -1;

// What a step is traced with.
class Tracer {
 public:
  virtual Graph& graph() = 0;
  // The contents of one of the step's inputs, for a step whose result's shape depends on them.
  // Unless that input is a constant, all that comes before the step is run first.
  virtual Tensor contents(Value input) = 0;

 protected:
  ~Tracer() = default;
};

using Expansion = std::function<std::vector<Value>(Tracer&, const std::vector<Value>&)>;

struct Step {
  // For errors and profiles.
  std::string name;
  std::vector<int> inputs;
  std::vector<int> outputs;
  // Returns at least one value per output. Null for a jump.
  Expansion expand;
  // A jump goes to this step, unless it has an input and that is true.
  size_t target = 0;
};

struct Slot {
  std::string name;
  Tensor constant = {};
};

struct Blueprint {
  std::vector<Slot> slots;
  std::vector<Step> steps;
  std::vector<Port> inputs;
  std::vector<int> input_slots;
  std::vector<Port> outputs;
  std::vector<int> output_slots;
  std::set<std::filesystem::path> files;
  std::map<std::string, std::string> metadata;
};

Blueprint blueprint_of(const Graph& graph);

// These throw past the limits of core/limits.hpp.
void check_node_count(size_t nodes);
void check_port_count(const Blueprint& blueprint);
void check_trip_count(int64_t trips);

// Throws unless it fits. Plain integers pass for a quantized port's stored values.
void check_input(const Port& port, const TensorInfo& given);
// Of a jump's condition.
bool is_true(const Tensor& condition);
// Throws unless a step gave that output.
Value result_of(const std::vector<Value>& results, size_t index);

}  // namespace foveal::graph
