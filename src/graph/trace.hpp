#pragma once

// Traces a blueprint into stages. A stage ends before a step that needs the contents of a value
// which only running the stage can give. Most models are a single stage.

#include <optional>
#include <vector>

#include "graph/blueprint.hpp"
#include "graph/ir.hpp"

namespace foveal::graph {

// What a slot holds between stages.
struct Binding {
  TensorInfo info;
  // Absent while a model is planned ahead of its first run.
  Tensor tensor;
  // Whether it followed from shapes alone, so that the next stage should fold it too.
  bool folded = false;
  // Whether an output has taken the tensor, so that another needs a copy.
  bool is_handed_over = false;
  // A device's tensor is fetched only if a shape or a branch depends on it.
  mutable Tensor fetched = {};

  const Tensor& on_host() const {
    return tensor.on_host() ? tensor : fetched.present() ? fetched : fetched = tensor.to_host();
  }
};

// A stage serves only runs in which a slot is as it was when traced.
struct Guard {
  int slot;
  TensorInfo info;
  // Present if the stage depends on the values too.
  Tensor contents = {};

  bool holds(const Binding& binding) const;
};

struct StageLinks {
  // The steps that it covers.
  size_t begin = 0;
  size_t end = 0;
  // Of loops, that it completes.
  int64_t trips = 0;
  std::vector<Guard> guards;
  // The slots of the graph's inputs and outputs.
  std::vector<int> input_slots;
  std::vector<int> output_slots;
  std::vector<std::pair<int, Tensor>> folded_outputs;
};

struct TracedStage {
  StageLinks links;
  Ir ir;
};

class StageTracer {
 public:
  explicit StageTracer(Blueprint blueprint);

  // None if it needs the contents of a binding that has no tensor.
  std::optional<TracedStage> trace(size_t begin, const std::vector<Binding>& bindings);

 private:
  class Trace;

  Blueprint blueprint_;
  // Per slot: the last step that reads it, and how many write it.
  std::vector<size_t> last_reader_;
  std::vector<int> writers_;
};

}  // namespace foveal::graph
