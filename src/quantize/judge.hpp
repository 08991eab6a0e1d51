#pragma once

// Compares models with the float one, on the samples that were held back.

#include "quantize/workbench.hpp"

namespace foveal::quantizer {

// Adds up how far some outputs are from others, over several runs.
class Discrepancy {
 public:
  void add(const NamedTensors& exact, const NamedTensors& given);

  std::vector<OutputError> outputs() const;
  // The largest among the outputs of floats, if there are any. NaN counts as infinite.
  double error() const;

 private:
  struct Sums {
    std::string name;
    bool is_real = false;
    double errors = 0;
    double squares = 0;
    int64_t agreeing = 0;
    int64_t choices = 0;

    void add(const Tensor& exact, const Tensor& given);
    double error() const;
  };

  std::vector<Sums> sums_;
};

Discrepancy compare(const Workbench& bench, const Model& exact, const Model& other);

// The median seconds of each, in turns.
std::pair<double, double> time_both(const Model& first, const Model& second, const Values& sample);

}  // namespace foveal::quantizer
