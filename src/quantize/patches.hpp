#pragma once

// What a layer's weights meet at some of the places where it is applied, over all the samples.

#include "quantize/ranges.hpp"

namespace foveal::quantizer {

class Patches {
 public:
  // For inputs like these, at about so many places.
  Patches(const WeightedLayer& layer, const OnnxNode& node, std::span<const Tensor> inputs,
          int64_t wanted);

  int64_t places() const { return places_; }
  // f32 [depth, places], for one of the layer's groups, divided by the encoding's factors. The
  // inputs are real values or the encoding's bytes.
  Tensor gather(std::span<const Tensor> inputs, const Encoding& encoding, int64_t group,
                Executor& executor) const;

 private:
  struct OfSample {
    int64_t places;
    int64_t channel_stride;
    // [taps, places], within the first channel. −1 is in the padding.
    std::vector<int64_t> offsets;
  };

  const WeightedLayer& layer_;
  std::vector<OfSample> samples_;
  int64_t places_ = 0;
};

}  // namespace foveal::quantizer
