#pragma once

// Chooses the factors of channels.hpp. Dividing a channel by its range raised to some strength
// evens out the activations, and makes the weights that read them less even. Each region takes the
// strength at which the two roundings together are expected to cost least.

#include "quantize/channels.hpp"

namespace foveal::quantizer {

struct Equalization {
  ChannelClasses channels;
  // Per class: its factor, and what a unit of noise in it costs the layers that read it.
  std::vector<float> factors;
  std::vector<double> importances;
  // Per group: of its values once they are divided. Beyond it a curve may also be flat.
  std::map<int, Range> ranges;

  Equalization(const Workbench& bench, const Survey& survey, const Placement& placement,
               const Statistics& statistics);
};

}  // namespace foveal::quantizer
