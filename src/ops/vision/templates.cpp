#include "ops/vision/image.hpp"

namespace foveal::ops {

namespace {

Outputs infer_match_template(const vision::MatchTemplate& op, Inputs inputs) {
  const ImageShape image = expect_image(inputs[0], u8_or_f32);
  const ImageShape pattern = expect_image(inputs[1], {inputs[0].type}, "pattern");
  expect_enum(op.score, vision::MatchScore::normalized_covariance, "score");
  if (pattern.channels != image.channels || pattern.height > image.height ||
      pattern.width > image.width) {
    invalid("pattern: expected one that fits in the image, {}, and has its channels, got {}",
            inputs[0], inputs[1]);
  }
  return {{DataType::f32, {image.height - pattern.height + 1, image.width - pattern.width + 1}}};
}

}  // namespace

Definitions template_ops() {
  return {image_op<vision::MatchTemplate, infer_match_template>({"image", "pattern"}, nullptr)};
}

}  // namespace foveal::ops
