#include "foveal/ops/keypoints.hpp"

#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

Outputs infer_threshold_keypoints(const ThresholdKeypoints& op, Inputs inputs) {
  const TensorInfo& image = inputs[0];
  expect(image.type == DataType::u8 && !image.is_quantized(), "image", "u8", image);
  expect_rank(image, 2, "image");
  if (std::max(image.shape[0], image.shape[1]) > INT32_MAX) {
    unsupported("image: expected sides below 2^31, got {}", image);
  }
  expect(op.threshold >= 0 && op.threshold <= 255, "threshold", "0 to 255", op.threshold);
  expect(op.capacity >= 0, "capacity", "0 or more", op.capacity);
  return {{DataType::keypoint, {op.capacity}}, {DataType::i64, {}}};
}

}  // namespace

Definitions keypoint_ops() {
  return {{described<ThresholdKeypoints>, {"image"}, typed<infer_threshold_keypoints>}};
}

}  // namespace foveal::ops
