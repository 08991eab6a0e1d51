#include "ops/vision/pyramids.hpp"

#include <cmath>

namespace foveal::ops {

namespace {

Outputs infer_pyramid_down(const vision::PyramidDown& op, Inputs inputs) {
  const ImageShape image = expect_image(inputs[0], pixel_types);
  expect_border(op.border, op.border_value);
  return {
      image_like(inputs[0], inputs[0].type, {ceil_div(image.height, 2), ceil_div(image.width, 2)})};
}

Outputs infer_pyramid_up(const vision::PyramidUp& op, Inputs inputs) {
  const ImageShape image = expect_image(inputs[0], pixel_types);
  const Size2D twice{2 * image.height, 2 * image.width};
  const Size2D size = op.size.height == 0 && op.size.width == 0 ? twice : op.size;
  expect_image_size(size);
  if (ceil_div(size.height, 2) != image.height || ceil_div(size.width, 2) != image.width) {
    invalid("size: expected {} or sides of one less, got {}", twice, size);
  }
  return {image_like(inputs[0], inputs[0].type, size)};
}

Terms decompose_gaussian_pyramid(const vision::GaussianPyramid& op, Composer& /*composer*/,
                                 const Terms& inputs) {
  expect_image(inputs[0].pinned_info(), pixel_types);
  expect_pyramid(op);
  Terms levels = {inputs[0]};
  while (std::ssize(levels) < op.levels) levels.push_back(next_level(op, levels.back()));
  return levels;
}

Term enlarged_like(const Term& small, const Term& large) {
  return small.apply(vision::PyramidUp{{large.pinned_size(0), large.pinned_size(1)}});
}

Terms decompose_laplacian_pyramid(const vision::LaplacianPyramid& op, Composer& composer,
                                  const Terms& inputs) {
  Terms levels =
      decompose_gaussian_pyramid({op.levels, 0.5, op.border, op.border_value}, composer, inputs);
  const vision::Arithmetic minus{
      .kind = vision::ArithmeticKind::subtract,
      .type = inputs[0].type() == DataType::u8 ? DataType::i16 : DataType::f32};
  for (size_t i = 0; i + 1 < levels.size(); ++i) {
    levels[i] = levels[i].apply(minus, {enlarged_like(levels[i + 1], levels[i])});
  }
  return levels;
}

Terms decompose_laplacian_reconstruct(const vision::LaplacianReconstruct& /*op*/,
                                      Composer& /*composer*/, const Terms& levels) {
  Term image = levels.back();
  expect_image(image.pinned_info(), pixel_types, "the last level");
  for (auto detail = levels.rbegin() + 1; detail != levels.rend(); ++detail) {
    expect_image(detail->pinned_info(), pixel_types, "levels");
    image =
        enlarged_like(image, *detail).apply(vision::Arithmetic{.type = image.type()}, {*detail});
  }
  return {image};
}

}  // namespace

void expect_pyramid(const vision::GaussianPyramid& op) {
  expect_between(op.levels, 1, 64, "levels");
  expect(op.scale >= 0.5 && op.scale < 1, "scale", "0.5 or more, and below 1", op.scale);
  expect_border(op.border, op.border_value);
}

Size2D next_level_size(const vision::GaussianPyramid& op, const Term& level) {
  const auto side = [&](int axis) {
    return static_cast<int64_t>(std::ceil(static_cast<double>(level.pinned_size(axis)) * op.scale));
  };
  return {side(0), side(1)};
}

Term next_level(const vision::GaussianPyramid& op, const Term& level) {
  if (op.scale == 0.5) return level.apply(vision::PyramidDown{op.border, op.border_value});
  return level.apply(vision::GaussianBlur{{5, 5}, 0, op.border, op.border_value})
      .apply(vision::Resize{next_level_size(op, level)});
}

Definitions pyramid_ops() {
  return {
      image_op<vision::PyramidDown, infer_pyramid_down>({"image"}),
      image_op<vision::PyramidUp, infer_pyramid_up>({"image"}),
      composite<vision::GaussianPyramid, decompose_gaussian_pyramid>({"image"}),
      composite<vision::LaplacianPyramid, decompose_laplacian_pyramid>({"image"}),
      composite<vision::LaplacianReconstruct, decompose_laplacian_reconstruct>({"levels*"}),
  };
}

}  // namespace foveal::ops
