#pragma once

#include "foveal/quantizer.hpp"
#include "quantize/layers.hpp"
#include "quantize/samples.hpp"

namespace foveal::quantizer {

// What every stage works from.
struct Workbench {
  // The float model.
  Document document;
  std::vector<WeightedLayer> layers;
  Samples samples;
  // Of one run.
  double flops = 0;
  // The CPU, and its threads.
  std::shared_ptr<Executor> executor;
  Device device;
  QuantizeProgress progress;
};

// One way to quantize.
class Method {
 public:
  virtual ~Method() = default;

  // Whether it applies to that layer at all.
  virtual bool takes(const WeightedLayer& layer) const = 0;
  // The model, with all such layers quantized but those that have these outputs.
  virtual Document quantize(const Names& in_float) = 0;
  // A slice of the model, with its one layer quantized. It is called after quantize().
  virtual Document quantize_alone(const Document& part, const WeightedLayer& layer) const = 0;
};

std::unique_ptr<Method> static_method(const Workbench& bench);
std::unique_ptr<Method> dynamic_method(const Workbench& bench);
std::unique_ptr<Method> block_method(const Workbench& bench, int bits);

}  // namespace foveal::quantizer
