#pragma once

// What the float model's tensors hold, over the calibration samples.

#include "quantize/placement.hpp"
#include "quantize/workbench.hpp"

namespace foveal::quantizer {

// It always includes 0, which must be exact for padding.
struct Range {
  float low = 0;
  float high = 0;

  float magnitude() const { return std::max(-low, high); }
  float step() const { return (high - low) / UINT8_MAX; }
  void include(Range other, float factor = 1) {
    low = std::min(low, other.low * factor);
    high = std::max(high, other.high * factor);
  }
};

struct ChannelStatistics {
  Range range;
  double count = 0;
  double sum = 0;
  double squares = 0;

  double mean() const { return sum / std::max(count, 1.0); }
  double mean_square() const { return squares / std::max(count, 1.0); }
  double variance() const { return std::max(mean_square() - mean() * mean(), 0.0); }
};

struct TensorStatistics {
  // −1 if it has no fixed channels. All of it is then one.
  int axis;
  std::vector<ChannelStatistics> channels;
};

using Statistics = std::map<std::string, TensorStatistics>;

// Shows `visit` those tensors of each sample, several at once.
void observe(const Workbench& bench, const Names& tensors, std::string_view stage,
             FunctionRef<void(const std::string&, const Tensor&)> visit);

// Calls `visit(channel, values)` for runs that cover a dense tensor.
template <class Visit>
void for_each_run(const Tensor& tensor, int axis, const Visit& visit) {
  const int64_t channels = axis < 0 ? 1 : tensor.shape()[axis];
  const int64_t run = tensor.shape().slice(axis + 1, tensor.rank()).product();
  const float* values = tensor.data<const float>();
  for (const float* end = values + tensor.elements(); values < end;) {
    for (int64_t channel = 0; channel < channels; ++channel, values += run) {
      visit(channel, std::span(values, run));
    }
  }
}

// `tensors` has the axes of their channels. Throws if one is not finite.
Statistics gather_statistics(const Workbench& bench, const Survey& survey,
                             const std::map<std::string, int>& tensors);

}  // namespace foveal::quantizer
