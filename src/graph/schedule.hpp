#pragma once

// A graph with its order and its placement decided, but not its sizes. Nodes with the same operator
// and the same layouts form a class, which is validated once for new sizes and mostly shares a
// kernel.

#include <deque>

#include "graph/arena.hpp"

namespace foveal::graph {

// One flag per output or step. Empty stands for all.
using Selection = std::vector<bool>;

inline bool has_several_workers(const Backend& backend) {
  return !backend.has_own_memory() && backend.executor().threads() > 1;
}

struct Schedule {
  struct Location {
    enum class Kind { nowhere, arena, input, output, literal, constant };

    Kind kind = Kind::nowhere;
    // Of the root, among those of its kind.
    int index = 0;
    int layout = -1;
    const std::byte* constant = nullptr;
  };

  struct Step {
    // -1 for a view.
    int node_class;
    // Among those of the class.
    int member;
    bool is_free;
    // In `operands`: the inputs, and then the outputs.
    int first_operand;
    int input_count;
    int output_count;
  };

  // What a run does not need of a step.
  struct Details {
    // All but its kernel, outputs, work and time.
    Layer layer;
    std::vector<std::string> output_names = {};
    // Of the values that it reads, numbered as by steps_for().
    std::vector<size_t> sources = {};
    // By input.
    std::vector<std::pair<size_t, Tensor>> constants = {};
  };

  struct NodeClass {
    int op;
    std::vector<int> steps = {};
    // Whether the pages of a constant that its steps read may have been given back.
    bool has_discardable = false;
  };

  struct Literal {
    int layout;
    std::vector<Formulas::Index> elements;
  };

  Schedule(Ir ir, const std::vector<Growth>& growing, Formulas::Builder& formulas, Backend& backend,
           WeightCache& weights);

  std::span<const Location> operands_of(const Step& step) const {
    return std::span(operands).subspan(step.first_operand, step.input_count + step.output_count);
  }
  // The steps that some outputs need, followed by the inputs that those read.
  Selection steps_for(const Selection& outputs) const;

  Layouts layouts;
  Arena arena;
  std::vector<Step> steps;
  std::vector<Location> operands;
  std::vector<NodeClass> classes;
  std::vector<Literal> literals;
  std::vector<int> input_layouts;
  std::vector<int> output_layouts;
  int64_t most_operands = 0;
  // One of each per step.
  std::vector<Details> details;
  std::deque<Creations> creations;
};

}  // namespace foveal::graph
