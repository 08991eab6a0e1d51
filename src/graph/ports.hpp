#pragma once

// Matches what a caller names to a model's inputs and outputs.

#include <vector>

#include "foveal/model.hpp"

namespace foveal::graph {

// These two throw for a name that no port has.
size_t find_input(const std::vector<Port>& inputs, std::string_view name);
size_t find_output(const std::vector<Port>& outputs, std::string_view name);

// One per port, and null for those that are not given.
std::vector<const Tensor*> match_inputs(const std::vector<Port>& ports, const NamedTensors& given);

struct ChosenOutput {
  size_t port;
  // The caller's tensor to write it into, if any.
  Tensor destination = {};
};

// Empty if all are to be returned as new tensors.
std::vector<ChosenOutput> choose_outputs(const std::vector<Port>& ports, const RunOptions& options);

// Throws unless a result fits. Plain integers pass for a quantized one's stored values.
void check_destination(const Port& port, const Tensor& destination, const TensorInfo& result);

}  // namespace foveal::graph
