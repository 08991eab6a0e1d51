#include "ops/vision/image.hpp"

namespace foveal::ops {

namespace {

void expect_sampled_image(const TensorInfo& image, vision::Interpolation interpolation) {
  const ImageShape shape = expect_image(image, pixel_types);
  expect_enum(interpolation, vision::Interpolation::area, "interpolation");
  if (interpolation > vision::Interpolation::bilinear) {
    unsupported("interpolation: expected nearest or bilinear");
  }
  // Offsets have 32 bits, and coordinates need bits for their fractions.
  if (image.bytes() > INT32_MAX || std::max(shape.height, shape.width) > 1 << 20) {
    unsupported("image: expected under 2 GiB and sides up to 2^20, got {}", image);
  }
}

Outputs infer_resize_image(const vision::Resize& op, Inputs inputs) {
  expect_image(inputs[0], pixel_types);
  expect_image_size(op.size);
  expect_enum(op.interpolation, vision::Interpolation::area, "interpolation");
  const vision::Sampling sampling = op.sampling.value_or(vision::Sampling::center);
  expect_enum(sampling, vision::Sampling::align_corners, "sampling");
  expect(op.interpolation != vision::Interpolation::area || sampling == vision::Sampling::center,
         "sampling", "center for area", "another");
  return {image_like(inputs[0], inputs[0].type, op.size)};
}

Outputs infer_warp(const vision::Warp& op, Inputs inputs) {
  expect_sampled_image(inputs[0], op.interpolation);
  const TensorInfo& matrix = inputs[1];
  expect_type(matrix.type, {DataType::f32, DataType::f64}, "matrix");
  expect(matrix.shape == Shape{2, 3} || matrix.shape == Shape{3, 3}, "matrix", "[2, 3] or [3, 3]",
         matrix.shape);
  expect_image_size(op.size);
  expect_border(op.border, op.border_value);
  return {image_like(inputs[0], inputs[0].type, op.size)};
}

Outputs infer_remap(const vision::Remap& op, Inputs inputs) {
  expect_sampled_image(inputs[0], op.interpolation);
  const ImageShape map = expect_one_channel(inputs[1], {DataType::f32}, "map_x");
  expect_type_of(inputs[1], inputs[2], "map_y");
  expect_shape(inputs[2], inputs[1].shape, "map_y");
  expect_border(op.border, op.border_value);
  return {image_like(inputs[0], inputs[0].type, {map.height, map.width})};
}

}  // namespace

Definitions geometry_ops() {
  return {
      image_op<vision::Resize, infer_resize_image>({"image"}),
      image_op<vision::Warp, infer_warp>({"image", "matrix"}, writes_rows),
      image_op<vision::Remap, infer_remap>({"image", "map_x", "map_y"}, writes_rows),
  };
}

}  // namespace foveal::ops
