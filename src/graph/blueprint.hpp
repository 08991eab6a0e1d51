#pragma once

// A model as its file has it: steps over numbered slots, each of which knows how to add its nodes
// to a graph. A tracer takes the steps once the ranks of the inputs are known.

#include <functional>
#include <string>
#include <vector>

#include "foveal/model.hpp"

namespace foveal::graph {

inline constexpr int no_slot = -1;

class Tracer;
struct Step;

using Expansion = std::function<std::vector<Value>(Tracer&, const std::vector<Value>&)>;

// Its steps may also read the slots of the subgraphs around it.
struct Subgraph {
  std::vector<int> inputs;
  std::vector<Step> steps;
  std::vector<int> outputs;
};

struct Step {
  enum class Kind {
    operation,
    // Its input is a condition, and its outputs are those of the first body or else the second.
    branch,
    // Its inputs are an optional limit on the trips, an optional condition, and the carried values.
    // The body takes the trip's number, the condition and those values. It gives the next condition
    // and values, and an entry for each list. The outputs are the last values, and the lists.
    loop,
  };

  // For errors and profiles.
  std::string name;
  std::vector<int> inputs;
  std::vector<int> outputs;
  // An operation's. It returns at least one value per output.
  Expansion expand = {};
  Kind kind = Kind::operation;
  std::vector<Subgraph> bodies = {};
  // What a loop's lists are after no trip.
  std::vector<TensorInfo> empty_lists = {};
};

struct Slot {
  std::string name;
  Tensor constant = {};
};

// What a model itself keeps from run to run, by way of hidden ports.
struct Variable {
  // Among those of its file.
  size_t number;
  Tensor initial;
  size_t input;
  // None if it is only read.
  std::optional<size_t> output = {};
};

struct Blueprint {
  std::vector<Slot> slots;
  Subgraph main;
  // For those of `main`.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::set<std::filesystem::path> files;
  std::map<std::string, std::string> metadata;
  // Whether nobody else has its constants.
  bool owns_constants = true;
  // The ports of these two come last, and callers do not see them.
  std::vector<Variable> variables = {};
  std::optional<size_t> seeds_input = {};
  // The same for all signatures of a file with variables. None if there are no others.
  std::optional<size_t> file_digest = {};
  std::vector<std::string> signatures = {};
  std::string signature = {};
};

Blueprint blueprint_of(const Graph& graph);

// These throw past the limits of core/limits.hpp.
void check_node_count(size_t nodes);
void check_port_count(const Blueprint& blueprint);
void check_trip_count(int64_t trips);

// Whether a tensor may stand for one with this quantization. Plain integers pass as stored values.
inline bool has_quantization_or_none(const TensorInfo& given, const Quantization& wanted) {
  return !given.is_quantized() || given.quantization == wanted;
}
// Throws unless it fits.
void check_input(const Port& port, const TensorInfo& given);
// Of a branch's or a loop's condition, and of a limit on trips.
bool is_true(const Tensor& condition);
int64_t trip_limit_of(const Tensor& limit);
// Throws unless a step gave that output.
Value result_of(const std::vector<Value>& results, size_t index);

}  // namespace foveal::graph
