#include "ops/vision/statistics.hpp"
#include "ops/vision/image.hpp"

namespace foveal::ops {

namespace {

Shape per_channel_shape(const TensorInfo& image) { return image.shape.slice(2, image.rank()); }

Outputs infer_histogram(const vision::Histogram& op, Inputs inputs) {
  expect_image(inputs[0], pixel_types);
  expect_between(static_cast<double>(op.bins), 1, 1 << 20, "bins");
  const auto [low, high] = histogram_range(op, inputs[0].type);
  expect_finite(low, "low");
  expect_finite(high, "high");
  expect(high > low, "high", "a number above low", high);
  Shape shape = per_channel_shape(inputs[0]);
  shape.push_back(op.bins);
  return {{DataType::i64, shape}};
}

Outputs infer_equalize_histogram(const vision::EqualizeHistogram& /*op*/, Inputs inputs) {
  expect_image(inputs[0], only_u8);
  return {inputs[0].dense()};
}

Outputs infer_clahe(const vision::Clahe& op, Inputs inputs) {
  expect_image(inputs[0], only_u8);
  expect_between(op.clip_limit, 0, 1e6, "clip_limit");
  expect_sides(op.tiles, 1, 256, "tiles");
  return {inputs[0].dense()};
}

Outputs infer_normalize(const vision::Normalize& op, Inputs inputs) {
  expect_image(inputs[0], pixel_types);
  expect_finite(op.low, "low");
  expect_finite(op.high.value_or(0), "high");
  const DataType type = op.type == DataType::none ? inputs[0].type : op.type;
  expect_type(type, pixel_types, "type");
  return {{type, inputs[0].shape}};
}

Outputs infer_integral(const vision::Integral& /*op*/, Inputs inputs) {
  const ImageShape image = expect_image(inputs[0], pixel_types);
  const bool fits_i32 =
      inputs[0].type == DataType::u8 && image.height * image.width <= INT32_MAX / 255;
  const DataType type = fits_i32                   ? DataType::i32
                        : is_float(inputs[0].type) ? DataType::f64
                                                   : DataType::i64;
  return {image_like(inputs[0], type, {image.height + 1, image.width + 1})};
}

Outputs infer_mean_deviation(const vision::MeanDeviation& /*op*/, Inputs inputs) {
  expect_image(inputs[0], pixel_types);
  const TensorInfo output(DataType::f64, per_channel_shape(inputs[0]));
  return {output, output};
}

Outputs infer_min_max_location(const vision::MinMaxLocation& /*op*/, Inputs inputs) {
  expect_one_channel(inputs[0], pixel_types);
  return {{DataType::f64, {2}}, {DataType::i64, {2, 2}}};
}

Terms decompose_locate(const vision::Locate& op, Composer& /*composer*/, const Terms& inputs) {
  const ImageShape image = expect_one_channel(inputs[0].pinned_info(), pixel_types);
  expect(inputs[1].pinned_info().elements() == 1, "value", "one number", inputs[1].pinned_info());
  const Term value = inputs[1].reshape({}).cast(DataType::f32);
  const Term pixel = value.cast(inputs[0].type());
  // Every pixel is exact in f32, where a value that the image's type lacks matches nothing.
  const Term mark = pixel.cast(DataType::f32).apply(BinaryKind::equal, value).cast(DataType::u8);
  return inputs[0]
      .reshape({image.height, image.width})
      .apply(BinaryKind::equal, pixel)
      .apply(Select{}, {mark, mark.like(0)})
      .apply_all(ThresholdKeypoints{1, op.capacity});
}

}  // namespace

Definitions statistics_ops() {
  return {
      image_op<vision::Histogram, infer_histogram>({"image"}, reads_rows),
      image_op<vision::EqualizeHistogram, infer_equalize_histogram>({"image"}, writes_rows),
      image_op<vision::Clahe, infer_clahe>({"image"}, writes_rows),
      image_op<vision::Normalize, infer_normalize>({"image"}, writes_rows),
      image_op<vision::Integral, infer_integral>({"image"}, nullptr),
      image_op<vision::MeanDeviation, infer_mean_deviation>({"image"}, reads_rows),
      image_op<vision::MinMaxLocation, infer_min_max_location>({"image"}, reads_rows),
      composite<vision::Locate, decompose_locate>({"image", "value"}),
  };
}

}  // namespace foveal::ops
