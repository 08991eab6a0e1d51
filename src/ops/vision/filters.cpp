#include <cmath>

#include "ops/vision/taps.hpp"

namespace foveal::ops {

namespace {

// A median counts its pixels in 16 bits.
constexpr int64_t max_median_side = 255;

void expect_grid(const vision::Grid& grid, int64_t max_side, std::string_view argument) {
  expect_sides(grid.size, 1, max_side, argument);
  if (std::ssize(grid.values) != grid.size.height * grid.size.width) {
    invalid("{}: expected values for the size {}, got {}", argument, grid.size, grid.values.size());
  }
  for (const double value : grid.values) expect_finite(value, argument);
}

Outputs infer_box_blur(const vision::BoxBlur& op, Inputs inputs) {
  expect_image(inputs[0], pixel_types);
  expect_sides(op.size, 1, max_window_side, "size");
  expect_border(op.border, op.border_value);
  return {inputs[0].dense()};
}

Outputs infer_gaussian_blur(const vision::GaussianBlur& op, Inputs inputs) {
  expect_image(inputs[0], pixel_types);
  expect_between(op.sigma, 0, 1e6, "sigma");
  const Size2D size = gaussian_size(op, inputs[0].type);
  expect_sides(size, 1, max_window_side, "size");
  expect(size.height % 2 == 1 && size.width % 2 == 1, "size", "odd sides", size);
  expect_border(op.border, op.border_value);
  return {inputs[0].dense()};
}

Outputs infer_filter(const vision::Filter& op, Inputs inputs) {
  expect_image(inputs[0], pixel_types);
  expect_grid(op.taps, max_window_side, "taps");
  expect(std::isnormal(static_cast<float>(op.divisor)), "divisor", "a finite number other than 0",
         op.divisor);
  expect_finite(op.offset, "offset");
  expect_border(op.border, op.border_value);
  const DataType type = op.type == DataType::none ? inputs[0].type : op.type;
  expect_type(type, result_types, "type");
  return {{type, inputs[0].shape}};
}

DataType derivative_type(DataType image, int size) {
  expect(size % 2 == 1 && size <= 31, "size", "an odd number from 1 to 31", size);
  if (image != DataType::u8 || size > 9) return DataType::f32;
  return size <= 5 ? DataType::i16 : DataType::i32;
}

Outputs infer_gradient(const vision::Gradient& op, Inputs inputs) {
  expect_image(inputs[0], pixel_types);
  expect_enum(op.kind, vision::GradientKind::scharr, "kind");
  const TensorInfo output(derivative_type(inputs[0].type, op.size), inputs[0].shape);
  expect(op.kind == vision::GradientKind::sobel || op.size == 3, "size", "3 for scharr", op.size);
  expect_border(op.border, op.border_value);
  return {output, output};
}

Terms decompose_laplacian(const vision::Laplacian& op, Composer& /*composer*/,
                          const Terms& inputs) {
  const DataType holding = derivative_type(inputs[0].type(), op.size);
  return {inputs[0].apply(vision::Filter{.taps = laplacian_taps(op.size),
                                         .type = op.type == DataType::none ? holding : op.type,
                                         .border = op.border,
                                         .border_value = op.border_value})};
}

Outputs infer_bilateral_filter(const vision::BilateralFilter& op, Inputs inputs) {
  expect_image(inputs[0], pixel_types);
  expect_between(op.size, 0, 255, "size");
  expect_between(op.sigma_color, 1e-9, 1e9, "sigma_color");
  expect_between(op.sigma_space, 1e-9, op.size == 0 ? 84 : 1e9, "sigma_space");
  expect_border(op.border, op.border_value);
  return {inputs[0].dense()};
}

Outputs infer_rank_filter(const vision::RankFilter& op, Inputs inputs) {
  expect_image(inputs[0], pixel_types);
  expect_enum(op.kind, vision::RankKind::median, "kind");
  expect_enum(op.shape, vision::MaskShape::disk, "shape");
  expect_border(op.border.value_or(vision::Border::constant), op.border_value);
  const int64_t max_side = op.kind == vision::RankKind::median ? max_median_side : max_window_side;
  if (op.mask.values.empty()) {
    expect_sides(op.size, 1, max_side, "size");
  } else {
    expect_grid(op.mask, max_side, "mask");
    expect(std::count(op.mask.values.begin(), op.mask.values.end(), 0) < std::ssize(op.mask.values),
           "mask", "an entry other than 0", "none");
  }
  return {inputs[0].dense()};
}

Terms decompose_morphology(const vision::Morphology& op, Composer& /*composer*/,
                           const Terms& inputs) {
  using Kind = vision::MorphologyKind;
  expect_enum(op.kind, Kind::black_hat, "kind");
  const auto erode = [&](const Term& x) {
    return x.apply(vision::RankFilter{vision::RankKind::minimum, op.size, op.shape, op.mask});
  };
  const auto dilate = [&](const Term& x) {
    return x.apply(vision::RankFilter{vision::RankKind::maximum, op.size, op.shape, op.mask});
  };
  const vision::Arithmetic minus{vision::ArithmeticKind::subtract};
  const Term& image = inputs[0];
  switch (op.kind) {
    case Kind::open: return {dilate(erode(image))};
    case Kind::close: return {erode(dilate(image))};
    case Kind::gradient: return {dilate(image).apply(minus, {erode(image)})};
    case Kind::top_hat: return {image.apply(minus, {dilate(erode(image))})};
    default: return {erode(dilate(image)).apply(minus, {image})};
  }
}

Outputs infer_suppress_non_maxima(const vision::SuppressNonMaxima& op, Inputs inputs) {
  expect_image(inputs[0], pixel_types);
  expect_border(op.border.value_or(vision::Border::constant), op.border_value);
  return {inputs[0].dense()};
}

}  // namespace

Definitions filter_ops() {
  return {
      image_op<vision::BoxBlur, infer_box_blur>({"image"}),
      image_op<vision::GaussianBlur, infer_gaussian_blur>({"image"}),
      image_op<vision::Filter, infer_filter>({"image"}),
      image_op<vision::Gradient, infer_gradient>({"image"}),
      composite<vision::Laplacian, decompose_laplacian>({"image"}),
      image_op<vision::BilateralFilter, infer_bilateral_filter>({"image"}),
      image_op<vision::RankFilter, infer_rank_filter>({"image"}),
      composite<vision::Morphology, decompose_morphology>({"image"}),
      image_op<vision::SuppressNonMaxima, infer_suppress_non_maxima>({"image"}),
  };
}

}  // namespace foveal::ops
