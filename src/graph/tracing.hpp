#pragma once

// Traces a run of a blueprint's steps into one graph. It ends before a loop, and before a step
// whose shape or branch depends on what the graph itself computes. Most models are one trace.

#include <optional>
#include <unordered_map>

#include "core/weight_cache.hpp"
#include "graph/bindings.hpp"
#include "graph/ir.hpp"

namespace foveal::graph {

// How a trace's graph is tied to the slots.
struct TraceLinks {
  // It serves only runs in which a slot holds this type, rank and quantization.
  struct Import {
    int slot;
    TensorInfo example;
  };
  // The size of an axis of a slot's tensor, or one of its elements.
  struct Variable {
    int slot;
    bool is_element;
    int64_t index;
  };

  // The first step that it does not cover. If that is where it began, the step is a branch that
  // cannot go in line.
  size_t end = 0;
  std::vector<Import> imports;
  std::vector<Variable> variables;
  // For the graph's inputs and outputs.
  std::vector<int> input_slots;
  std::vector<int> output_slots;
  // Later steps also read these, which need no kernel. An alias is a slot, and the one that it
  // copies.
  std::vector<std::pair<int, int>> aliases;
  std::vector<std::pair<int, Tensor>> constants;
};

struct Traced {
  TraceLinks links;
  Ir ir;
  // The variables' values.
  std::vector<int64_t> example;
  // More slots that later steps read.
  std::vector<std::pair<int, ValueData>> literals;
};

// Not for concurrent use, since it keeps in the blueprint what follows from constants alone.
class Tracing {
 public:
  explicit Tracing(Blueprint& blueprint);

  // The constants among the slots that a run reads by itself, such as outputs and conditions.
  std::map<int, Tensor> constants_for_runs() const;
  // None if it needs the values of a tensor that has only a description so far. The constants that
  // it meets are added to `loan`.
  std::optional<Traced> trace(const Subgraph& graph, size_t begin, Bindings& bindings,
                              WeightCache::Loan& loan);

 private:
  class Pass;

  struct SlotUse {
    // Steps are numbered in the order of the file, through all subgraphs.
    size_t last_reader = 0;
    int writers = 0;
    bool is_read_by_runs = false;
    const Port* port = nullptr;
  };

  void survey(const Subgraph& graph, size_t& count);

  Blueprint& blueprint_;
  std::vector<SlotUse> uses_;
  // The first number after a step and its bodies.
  std::unordered_map<const Step*, size_t> numbers_after_;
};

}  // namespace foveal::graph
