#include <cmath>
#include "foveal/ops/reduction.hpp"
#include "ops/vision/taps.hpp"

namespace foveal::ops {

namespace {

Outputs infer_in_range(const vision::InRange& op, Inputs inputs) {
  const ImageShape image = expect_image(inputs[0], pixel_types);
  for (const auto& [bounds, name] : {std::pair(&op.low, "low"), std::pair(&op.high, "high")}) {
    expect(bounds->size() == 1 || std::ssize(*bounds) == image.channels, name,
           "one number, or one for each channel", fmt::format("{} numbers", bounds->size()));
    for (const float bound : *bounds) expect(!std::isnan(bound), name, "numbers", "NaN");
  }
  return {{DataType::u8, {image.height, image.width}}};
}

Terms decompose_otsu_level(const vision::OtsuLevel& /*op*/, Composer& composer,
                           const Terms& inputs) {
  expect_one_channel(inputs[0].pinned_info(), {DataType::u8, DataType::u16});
  const int64_t levels = inputs[0].type() == DataType::u8 ? 256 : 65536;
  const Term counts =
      inputs[0].apply(vision::Histogram{levels}).reshape({levels}).cast(DataType::f64);
  const Term below = counts.apply(CumulativeSum{});
  const Term mass = (counts * positions(composer, levels, DataType::f64)).apply(CumulativeSum{});
  const Term total = below.slice(0, levels - 1, levels);
  // The variance between the two classes, times total². With an empty class, `gap` is 0.
  const Term gap = mass.slice(0, levels - 1, levels) * below - total * mass;
  const Term pairs = (below * (total - below)).apply(BinaryKind::maximum, below.like(1));
  return {(gap * gap / pairs).apply(Reduce{ReduceKind::arg_max})};
}

Terms decompose_otsu_threshold(const vision::OtsuThreshold& op, Composer& /*composer*/,
                               const Terms& inputs) {
  // The result saturates within one level, and f32 holds these products exactly.
  const float slope = op.inverted ? -UINT8_MAX : UINT8_MAX;
  return {inputs[0].apply(vision::AddWeighted{slope, -slope, std::max(-slope, 0.0f), DataType::u8},
                          {inputs[0].apply(vision::OtsuLevel{})})};
}

Term local_mean(const vision::AdaptiveThreshold& op, const Term& image) {
  constexpr vision::Border border = vision::Border::replicate;
  const Size2D size{op.size, op.size};
  if (op.mean == vision::LocalMean::box) return image.apply(vision::BoxBlur{size, border});
  // In floats, as in OpenCV, since the taps for bytes are coarse.
  return image.apply(vision::ConvertDepth{DataType::f32})
      .apply(vision::GaussianBlur{size, 0, border})
      .apply(vision::ConvertDepth{DataType::u8});
}

Terms decompose_adaptive_threshold(const vision::AdaptiveThreshold& op, Composer& /*composer*/,
                                   const Terms& inputs) {
  using Kind = vision::ThresholdKind;
  const Term& image = inputs[0];
  expect_image(image.example(), only_u8);
  expect(op.size % 2 == 1 && op.size >= 3 && op.size <= max_window_side, "size",
         "an odd number from 3 to 2047", op.size);
  expect_finite(op.offset, "offset");
  expect_enum(op.mean, vision::LocalMean::gaussian, "mean");
  const Term mean = local_mean(op, image);
  const auto offset =
      static_cast<float>(op.inverted ? std::floor(op.offset) : std::ceil(op.offset));
  // Differences of bytes saturate at 0, so this takes the one that crosses the level above 0.
  const bool from_mean = offset > 0;
  const vision::Arithmetic minus{vision::ArithmeticKind::subtract};
  const Term gap = from_mean ? mean.apply(minus, {image}) : image.apply(minus, {mean});
  return {gap.apply(
      vision::Threshold{.threshold = from_mean ? offset - 1 : -offset,
                        .kind = from_mean != op.inverted ? Kind::binary_inverted : Kind::binary})};
}

}  // namespace

Definitions threshold_ops() {
  return {
      image_op<vision::InRange, infer_in_range>({"image"}),
      composite<vision::OtsuLevel, decompose_otsu_level>({"image"}),
      composite<vision::OtsuThreshold, decompose_otsu_threshold>({"image"}),
      composite<vision::AdaptiveThreshold, decompose_adaptive_threshold>({"image"}),
  };
}

}  // namespace foveal::ops
