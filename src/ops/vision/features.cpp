#include "ops/vision/features.hpp"

#include <cmath>

#include "foveal/vision/corners.hpp"

namespace foveal::ops {

namespace {

Outputs infer_canny(const vision::Canny& op, Inputs inputs) {
  const ImageShape image = expect_image(inputs[0], only_u8);
  expect_between(op.low, 0, HUGE_VAL, "low");
  expect_between(op.high, 0, HUGE_VAL, "high");
  expect(op.gradient == 3 || op.gradient == 5 || op.gradient == 7, "gradient", "3, 5 or 7",
         op.gradient);
  expect_enum(op.norm, vision::Norm::l2, "norm");
  expect_border(op.border, op.border_value);
  return {{DataType::u8, {image.height, image.width}}};
}

Outputs infer_min_eigenvalue(const vision::MinEigenvalue& op, Inputs inputs) {
  const ImageShape image = expect_one_channel(inputs[0], u8_or_f32);
  expect_between(op.block, 1, 255, "block");
  expect(op.gradient % 2 == 1 && op.gradient <= 7, "gradient", "1, 3, 5 or 7", op.gradient);
  expect_border(op.border);
  return {{DataType::f32, {image.height, image.width}}};
}

Outputs infer_harris_response(const vision::HarrisResponse& op, Inputs inputs) {
  expect_finite(op.k, "k");
  return infer_min_eigenvalue({op.block, op.gradient, op.border}, inputs);
}

Outputs infer_find_peaks(const vision::FindPeaks& op, Inputs inputs) {
  expect_search_mask(inputs[1], expect_one_channel(inputs[0], {DataType::f32}));
  expect(!std::isnan(op.threshold), "threshold", "a number", "NaN");
  expect_between(op.quality, 0, 1, "quality");
  expect_between(op.min_distance, 0, 1e8, "min_distance");
  return keypoint_outputs(op.capacity);
}

Terms decompose_harris_corners(const vision::HarrisCorners& op, Composer& /*composer*/,
                               const Terms& inputs) {
  return inputs[0]
      .apply(vision::HarrisResponse{op.block, op.gradient, op.k, op.border})
      .apply_all(vision::FindPeaks{op.threshold, op.quality, op.min_distance, op.capacity});
}

Terms decompose_shi_tomasi_corners(const vision::ShiTomasiCorners& op, Composer& /*composer*/,
                                   const Terms& inputs) {
  return inputs[0]
      .apply(vision::MinEigenvalue{op.block, op.gradient, op.border})
      .apply_all(vision::FindPeaks{op.threshold, op.quality, op.min_distance, op.capacity},
                 {inputs[1]});
}

Outputs infer_fast_corners(const vision::FastCorners& op, Inputs inputs) {
  expect_one_channel(inputs[0], only_u8);
  expect_between(op.threshold, 0, 255, "threshold");
  return keypoint_outputs(op.capacity);
}

}  // namespace

void expect_search_mask(const TensorInfo& mask, const ImageShape& image) {
  if (!mask.present()) return;
  const ImageShape own = expect_one_channel(mask, {DataType::u8, DataType::boolean}, "mask");
  if (own.height != image.height || own.width != image.width) {
    invalid("mask: expected the image's size, {}, got {}", Size2D{image.height, image.width}, mask);
  }
}

Definitions feature_ops() {
  return {
      image_op<vision::Canny, infer_canny>({"image"}, reads_rows),
      image_op<vision::HarrisResponse, infer_harris_response>({"image"}),
      image_op<vision::FindPeaks, infer_find_peaks>({"image", "mask?"}, reads_rows),
      composite<vision::HarrisCorners, decompose_harris_corners>({"image"}),
      image_op<vision::MinEigenvalue, infer_min_eigenvalue>({"image"}),
      composite<vision::ShiTomasiCorners, decompose_shi_tomasi_corners>({"image", "mask?"}),
      image_op<vision::FastCorners, infer_fast_corners>({"image"}, reads_rows),
  };
}

}  // namespace foveal::ops
