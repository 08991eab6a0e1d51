#include "ops/prepare_image.hpp"

#include <cmath>

#include "foveal/ops/pad.hpp"
#include "foveal/ops/resize.hpp"
#include "foveal/vision/pixels.hpp"
#include "ops/vision/color.hpp"

namespace foveal {

ImagePlacement place_image(const PrepareImage& options, Size2D picture) {
  ops::expect_image_size(options.size);
  ops::expect_image_size(picture, "picture");
  ops::expect_enum(options.fit, ImageFit::letterbox, "fit");
  expect(options.crop_fraction > 0 && options.crop_fraction <= 1, "crop_fraction",
         "above 0 and at most 1", options.crop_fraction);
  // The largest region of the proportions of `shape` in the middle of `room`, times a fraction.
  const auto middle = [](Size2D room, Size2D shape, double fraction) {
    const auto ratio = [&](int64_t Size2D::*side) {
      return static_cast<double>(room.*side) / static_cast<double>(shape.*side);
    };
    const double scale = std::min(ratio(&Size2D::height), ratio(&Size2D::width)) * fraction;
    const auto kept = [&](int64_t Size2D::*side) {
      return std::clamp<int64_t>(std::llround(scale * static_cast<double>(shape.*side)), 1,
                                 room.*side);
    };
    const Size2D size{kept(&Size2D::height), kept(&Size2D::width)};
    return ImagePlacement::Region{(room.height - size.height) / 2, (room.width - size.width) / 2,
                                  size};
  };
  ImagePlacement placement{{0, 0, picture}, {0, 0, options.size}};
  if (options.fit == ImageFit::crop) {
    placement.source = middle(picture, options.size, options.crop_fraction);
  }
  if (options.fit == ImageFit::letterbox) placement.target = middle(options.size, picture, 1);
  return placement;
}

namespace ops {

namespace {

Term as_rgb(const PrepareImage& op, const Terms& planes) {
  const TensorInfo given = planes[0].pinned_info();
  // In the units of bytes, so that a 16-bit photo gives the values of its 8-bit twin.
  const Term picture =
      given.type == DataType::u16 && !given.is_quantized()
          ? planes[0].apply(vision::ConvertDepth{DataType::f32, float{UINT8_MAX} / UINT16_MAX})
          : planes[0];
  if (op.format == vision::ColorFormat::rgb && is_float(picture.type()) && !planes[1].present()) {
    expect(given.rank() == 3 && given.shape[2] == 3, "image", "[height, width, 3]", given);
    return picture;
  }
  return picture.apply(
      vision::ConvertColor{op.format, vision::ColorFormat::rgb, op.standard, op.range},
      {planes[1], planes[2]});
}

Term fitted(const PrepareImage& op, const Term& image) {
  const auto [source, target] = place_image(op, {image.pinned_size(0), image.pinned_size(1)});
  const Term resized = image.slice(0, source.top, source.top + source.size.height)
                           .slice(1, source.left, source.left + source.size.width)
                           .cast(DataType::f32)
                           .apply(Resize{.shape = {target.size.height, target.size.width, 3},
                                         .antialias = op.antialias,
                                         .exclude_outside = true});
  if (op.fit != ImageFit::letterbox) return resized;
  const Padding bars = {{target.top, op.size.height - target.top - target.size.height},
                        {target.left, op.size.width - target.left - target.size.width},
                        {0, 0}};
  return resized.apply(Pad{.padding = bars, .value = op.bar_value});
}

Term prepared_integers(const PrepareImage& op, const Terms& inputs) {
  expect_type(op.type, {DataType::f32, DataType::u8, DataType::i8}, "type");
  const PrepareImage floats = in_floats(op);
  const Term values = inputs[0].apply(floats, {inputs[1], inputs[2]});
  if (!op.quantization.empty()) {
    const Term result = values.apply(Cast{op.type, op.quantization});
    expect_per_tensor(result.example(), "quantization");
    return result;
  }
  expect(floats.deviation == std::array<float, 3>{1, 1, 1}, "quantization",
         "that of the model's input, since the pixels are normalised", "none");
  return values.apply(UnaryKind::round).cast(op.type);
}

Terms decompose_prepare_image(const PrepareImage& op, Composer& composer, const Terms& inputs) {
  if (op.type != DataType::f32) return {prepared_integers(op, inputs)};
  expect(op.quantization.empty(), "quantization", "none for f32", "one");
  for (const float deviation : op.deviation) {
    expect(std::isnormal(deviation), "deviation", "finite numbers other than 0", deviation);
  }
  expect_enum(op.channels, ChannelOrder::gray, "channels");
  const auto per_channel = [&](const std::array<float, 3>& values) {
    return Term(composer, Tensor::view(values.data(), {3}).clone());
  };
  Term image = fitted(op, as_rgb(op, inputs));
  if (op.channels == ChannelOrder::bgr) image = image.slice(2, -1, INT64_MIN, -1);
  // BT.601's luma.
  if (op.channels == ChannelOrder::gray) {
    image = (image * per_channel({0.299f, 0.587f, 0.114f})).reduce(ReduceKind::sum, {2});
  }
  const int64_t channels = image.pinned_size(2);
  image = ((image - per_channel(op.mean).slice(0, 0, channels)) /
           per_channel(op.deviation).slice(0, 0, channels))
              .unsqueeze(0);
  return {op.layout == Layout::nchw ? image.transpose({0, 3, 1, 2}) : image};
}

std::vector<Sizes> prepare_image_sizes(const PrepareImage& op, const SizedNode& /*node*/) {
  const Sizes map = {1, op.size.height, op.size.width};
  return {map.with(op.layout == Layout::nchw ? 1 : 3, op.channels == ChannelOrder::gray ? 1 : 3)};
}

Banding band_prepare_image(const PrepareImage& op, Inputs inputs) {
  return {inputs[0].type == DataType::u8 && !is_stacked(op.format, inputs), false};
}

}  // namespace

PrepareImage in_floats(const PrepareImage& op) {
  PrepareImage floats = op;
  floats.type = DataType::f32;
  floats.quantization = {};
  const PrepareImage usual;
  if (op.type != DataType::f32 && op.quantization.empty() && op.mean == usual.mean &&
      op.deviation == usual.deviation) {
    floats.mean.fill(op.type == DataType::i8 ? 128 : 0);
    floats.deviation.fill(1);
  }
  return floats;
}

Definitions prepare_image_ops() {
  Definition definition =
      composite<PrepareImage, decompose_prepare_image>({"image", "chroma?", "second_chroma?"});
  definition.banding = typed<band_prepare_image>;
  definition.sizes = typed<prepare_image_sizes>;
  return {definition};
}

}  // namespace ops

}  // namespace foveal
