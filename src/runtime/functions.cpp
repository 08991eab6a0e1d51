// The one-line functions whose result has a size that depends on the data.

#include "foveal/ops/keypoints.hpp"

namespace foveal {

KeyPoints threshold_keypoints(const Tensor& image, int threshold, std::optional<int64_t> capacity,
                              const Device& device) {
  // Room for a usual number of points spares most images a second pass.
  const int64_t room = capacity.value_or(image.elements() / 64);
  const std::vector<Tensor> outputs = compute(ThresholdKeypoints{threshold, room}, {image}, device);
  const int64_t count = outputs[1].to_vector<int64_t>()[0];
  if (count > room && !capacity) return threshold_keypoints(image, threshold, count, device);
  return {outputs[0].to_host().sliced(0, 0, std::min(count, room)), count};
}

}  // namespace foveal
