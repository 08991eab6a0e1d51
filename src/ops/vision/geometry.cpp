#include "ops/vision/image.hpp"

namespace foveal::ops {

namespace {

void expect_sampled_image(const TensorInfo& image, vision::Interpolation interpolation) {
  const ImageShape shape = expect_image(image, pixel_types);
  expect_enum(interpolation, vision::Interpolation::area, "interpolation");
  if (interpolation == vision::Interpolation::area) {
    unsupported("interpolation: expected nearest, bilinear or bicubic");
  }
  // Offsets have 32 bits, and coordinates need bits for their fractions.
  if (image.bytes() > INT32_MAX || std::max(shape.height, shape.width) > 1 << 20) {
    unsupported("image: expected under 2 GiB and sides up to 2^20, got {}", image);
  }
}

Outputs infer_resize_image(const vision::Resize& op, Inputs inputs) {
  expect_image(inputs[0], any_pixel_type);
  if (op.interpolation != vision::Interpolation::nearest && !pixel_types.has(inputs[0].type)) {
    invalid("image: expected {}, got {}. Labels of any type can be resized with 'nearest'",
            pixel_types.names(), inputs[0]);
  }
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

Term mirrored(const Term& image, int axis) { return image.slice(axis, -1, INT64_MIN, -1); }

Terms decompose_flip(const vision::Flip& op, Composer& /*composer*/, const Terms& inputs) {
  using Kind = vision::FlipKind;
  expect_image(inputs[0].example(), any_pixel_type);
  expect_enum(op.kind, Kind::both, "kind");
  const Term rows = op.kind == Kind::horizontal ? inputs[0] : mirrored(inputs[0], 0);
  return {op.kind == Kind::vertical ? rows : mirrored(rows, 1)};
}

Terms decompose_rotate_quarters(const vision::RotateQuarters& op, Composer& /*composer*/,
                                const Terms& inputs) {
  expect_image(inputs[0].example(), any_pixel_type);
  const int turns = op.turns & 3;
  Term image = inputs[0];
  if (turns % 2 == 1) image = image.transpose(image.rank() == 2 ? Dims{1, 0} : Dims{1, 0, 2});
  if (turns == 1 || turns == 2) image = mirrored(image, 0);
  return {turns >= 2 ? mirrored(image, 1) : image};
}

}  // namespace

Definitions geometry_ops() {
  return {
      image_op<vision::Resize, infer_resize_image>({"image"}),
      image_op<vision::Warp, infer_warp>({"image", "matrix"}, writes_rows),
      image_op<vision::Remap, infer_remap>({"image", "map_x", "map_y"}, writes_rows),
      composite<vision::Flip, decompose_flip>({"image"}),
      composite<vision::RotateQuarters, decompose_rotate_quarters>({"image"}),
  };
}

}  // namespace foveal::ops
