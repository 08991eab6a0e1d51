#include "ops/vision/image.hpp"

namespace foveal::ops {

namespace {

Outputs infer_label_components(const vision::LabelComponents& op, Inputs inputs) {
  const ImageShape mask = expect_mask(inputs[0]);
  expect(op.connectivity == 4 || op.connectivity == 8, "connectivity", "4 or 8", op.connectivity);
  return {{DataType::i32, {mask.height, mask.width}}, {DataType::i64, {}}};
}

Outputs infer_distance_transform(const vision::DistanceTransform& op, Inputs inputs) {
  const ImageShape mask = expect_mask(inputs[0]);
  expect_enum(op.metric, vision::Metric::chessboard, "metric");
  // Squared distances then fit 31 bits.
  if (std::max(mask.height, mask.width) > INT16_MAX) {
    unsupported("mask: expected sides below 2^15, got {}", inputs[0]);
  }
  return {{DataType::f32, {mask.height, mask.width}}};
}

}  // namespace

Definitions mask_ops() {
  return {image_op<vision::LabelComponents, infer_label_components>({"mask"}, nullptr),
          image_op<vision::DistanceTransform, infer_distance_transform>({"mask"}, writes_rows)};
}

}  // namespace foveal::ops
