#pragma once

#include "quantize/equalization.hpp"

namespace foveal::quantizer {

// A tensor's real values are factor × scale × (stored − zero point), in u8.
struct Encoding {
  float scale = 1;
  uint8_t zero_point = 0;
  // Per channel. Empty if all are 1.
  std::vector<float> factors = {};
  // The shape in which they broadcast to the tensor.
  Shape factors_shape = {};

  float factor(int64_t channel) const { return factors.empty() ? 1 : factors[channel]; }
};

using Encodings = std::map<std::string, Encoding>;

// Sets each group's range to that at which rounding and clipping together cost least.
void tune_ranges(const Workbench& bench, const Survey& survey, const Statistics& statistics,
                 Equalization& equalization);

Encodings encodings_of(const Survey& survey, const Statistics& statistics,
                       const Equalization& equalization);

}  // namespace foveal::quantizer
