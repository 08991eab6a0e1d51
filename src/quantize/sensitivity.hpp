#pragma once

// How much one change to the float model moves its outputs.

#include "quantize/workbench.hpp"

namespace foveal::quantizer {

struct Probe {
  size_t first_node;
  // Is given the slice of the model from there to the next probe.
  std::function<Document(const Document&)> change;
};

// The error that each probe causes alone, on the first few samples. They are in the nodes' order.
std::vector<double> measure_probes(const Workbench& bench, std::span<const Probe> probes,
                                   std::span<const Values> samples, std::string_view stage);

struct Sensitivity {
  const WeightedLayer* layer;
  double error;
};

// For each layer that the method takes, the most sensitive first.
std::vector<Sensitivity> rank_layers(const Workbench& bench, const Method& method);

}  // namespace foveal::quantizer
