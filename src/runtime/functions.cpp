// The one-line functions that do more than call compute().

#include "core/errors.hpp"
#include "foveal/vision.hpp"
#include "foveal/vision/corners.hpp"
#include "runtime/lists.hpp"

namespace foveal {

namespace {

// Runs an operator whose outputs are a list and its full length. Without a capacity it starts with
// `usual` room, which spares most inputs a second pass.
template <class Options>
KeyPoints collect(Options options, const std::vector<Tensor>& inputs, bool all, int64_t usual,
                  const Device& device) {
  if (all) options.capacity = usual;
  const KeyPoints found = compute_list(options, inputs, device);
  return all && found.count > usual ? collect(options, inputs, all, found.count, device) : found;
}

template <class Options>
KeyPoints collect(const Options& options, const std::vector<Tensor>& inputs, int64_t usual,
                  const Device& device) {
  return collect(options, inputs, options.capacity == 0, usual, device);
}

}  // namespace

KeyPoints threshold_keypoints(const Tensor& image, int threshold, std::optional<int64_t> capacity,
                              const Device& device) {
  return collect(ThresholdKeypoints{threshold, capacity.value_or(0)}, {image}, !capacity,
                 image.elements() / 64, device);
}

namespace vision {

KeyPoints find_peaks(const Tensor& image, const FindPeaks& options, const Device& device) {
  return collect(options, {image}, image.elements() / 32, device);
}

KeyPoints harris_corners(const Tensor& image, const HarrisCorners& options, const Device& device) {
  return collect(options, {image}, image.elements() / 32, device);
}

KeyPoints shi_tomasi_corners(const Tensor& image, const ShiTomasiCorners& options,
                             const Tensor& mask, const Device& device) {
  return collect(options, {image, mask}, image.elements() / 32, device);
}

KeyPoints fast_corners(const Tensor& image, const FastCorners& options, const Device& device) {
  return collect(options, {image}, image.elements() / 8, device);
}

KeyPoints locate(const Tensor& image, double value, const Locate& options, const Device& device) {
  return collect(options, {image, Tensor::scalar(value)}, image.elements() / 64, device);
}

Tensor hog_detect(const Tensor& image, const std::vector<Tensor>& models, const HogDetect& options,
                  const Device& device) {
  std::vector<Tensor> inputs = {image};
  inputs.insert(inputs.end(), models.begin(), models.end());
  return collect(options, inputs, 4096, device).points;
}

Moments mean_deviation(const Tensor& image, const Device& device) {
  const std::vector<Tensor> outputs = compute(MeanDeviation{}, {image}, device);
  return {outputs[0].to_vector<double>(), outputs[1].to_vector<double>()};
}

Extremes min_max_location(const Tensor& image, const Device& device) {
  const std::vector<Tensor> outputs = compute(MinMaxLocation{}, {image}, device);
  const std::vector<double> values = outputs[0].to_vector<double>();
  const std::vector<int64_t> places = outputs[1].to_vector<int64_t>();
  return {{values[0], places[0], places[1]}, {values[1], places[2], places[3]}};
}

}  // namespace vision

}  // namespace foveal
