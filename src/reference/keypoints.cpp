#include "foveal/ops/keypoints.hpp"
#include "foveal/vision/flow.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

void run_threshold_keypoints(const ThresholdKeypoints& op, const Call& call) {
  const Tensor image = call.input(0);
  const Tensor points = call.output(0);
  const auto* pixels = image.data<const uint8_t>();
  auto* found = points.data<KeyPoint>();
  for (int64_t i = 0; i < op.capacity; ++i) found[i * points.strides()[0]] = {};
  int64_t count = 0;
  for (int32_t y = 0; y < image.shape()[0]; ++y) {
    for (int32_t x = 0; x < image.shape()[1]; ++x) {
      const uint8_t pixel = pixels[y * image.strides()[0] + x * image.strides()[1]];
      if (pixel < op.threshold) continue;
      if (count < op.capacity) {
        found[count * points.strides()[0]] = {x, y, static_cast<float>(pixel), 0, 0, 1, 0};
      }
      ++count;
    }
  }
  *call.output(1).data<int64_t>() = count;
}

void run_positions(const vision::Positions& /*op*/, const Call& call) {
  const std::vector<KeyPoint> points = call.input(0).to_vector<KeyPoint>();
  call.write_each<double>(
      [&](const Dims& at) { return at[1] == 0 ? points[at[0]].x : points[at[0]].y; });
}

}  // namespace

Implementations keypoint_references() {
  return {meaning<ThresholdKeypoints, run_threshold_keypoints>(),
          meaning<vision::Positions, run_positions>()};
}

}  // namespace foveal::reference
