#pragma once

// Chooses the factors of channels.hpp. Dividing each channel by its range evens out the
// activations. But it makes the weights that read them less even, and leaves a channel no room to
// exceed what the samples showed. Each region goes as far as makes the expected sum of the three
// errors least.

#include "quantize/channels.hpp"

namespace foveal::quantizer {

struct Equalization {
  ChannelClasses channels;
  // Per class: its factor, and what a unit of noise in it costs the layers that read it.
  std::vector<float> factors;
  std::vector<double> importances;
  // Per group: of its values once they are divided, but for those where their curve is flat.
  std::map<int, Range> ranges;

  Equalization(const Workbench& bench, const Survey& survey, const Placement& placement,
               const Statistics& statistics);
};

}  // namespace foveal::quantizer
