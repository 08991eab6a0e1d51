#pragma once

#include "foveal/model.hpp"
#include "foveal/quantizer.hpp"
#include "quantize/document.hpp"

namespace foveal::quantizer {

struct Samples {
  std::vector<Values> calibration;
  std::vector<Values> held_back;

  // Checks them all, and keeps a fair draw of those that fit in a bounded memory. Unless the work
  // `calibrates`, all are held back.
  static Samples read(const SampleSource& source, const Model& model, bool calibrates,
                      const QuantizeProgress& progress);
};

}  // namespace foveal::quantizer
