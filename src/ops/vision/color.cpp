#include "ops/vision/color.hpp"

namespace foveal::ops {

namespace {

using vision::ColorFormat;

void expect_whole_chroma(const FormatTraits& format, Size2D size) {
  if (format.is_yuv() &&
      (size.height % format.chroma.height != 0 || size.width % format.chroma.width != 0)) {
    invalid("{} needs an even {}, but the picture is {}", format.name,
            format.chroma.height == 2 ? "height and width" : "width", size);
  }
}

Size2D chroma_size(const FormatTraits& format, Size2D size) {
  return {size.height / format.chroma.height, size.width / format.chroma.width};
}

TensorInfo picture_info(ColorFormat wanted, DataType type, Size2D size) {
  const FormatTraits& format = traits_of(wanted);
  expect_whole_chroma(format, size);
  if (format.channels > 1) return {type, {size.height, size.width, format.channels}};
  const int64_t below =
      format.is_yuv() ? 2 * size.height / format.chroma.height / format.chroma.width : 0;
  return {type, {size.height + below, size.width}};
}

const FormatTraits& expect_yuv(ColorFormat format) {
  expect(traits_of(format).is_yuv(), "format", "a YUV format", traits_of(format).name);
  return traits_of(format);
}

Types convertible_types(const FormatTraits& from, const FormatTraits& to) {
  expect(to.model != ColorModel::mosaic, "target", "a format with whole pixels", to.name);
  if (from.model == ColorModel::plain && to.model == ColorModel::plain) {
    return from.is_yuv() || to.is_yuv() ? only_u8 : color_types;
  }
  if (from.model == ColorModel::mosaic && to.model == ColorModel::plain && !to.is_yuv()) {
    return {DataType::u8, DataType::u16};
  }
  if (!from.is_rgb() && !to.is_rgb()) {
    unsupported("{} does not go to {} in one step: convert it to rgb first", from.name, to.name);
  }
  return u8_or_f32;
}

Outputs infer_convert_color(const vision::ConvertColor& op, Inputs inputs) {
  expect_enum(op.standard, vision::ColorStandard::bt709, "standard");
  expect_enum(op.range, vision::ColorRange::full, "range");
  const FormatTraits& from = traits_of(op.from);
  const FormatTraits& to = traits_of(op.to);
  const Size2D size = expect_picture(op.from, inputs, convertible_types(from, to));
  expect(from.model != ColorModel::mosaic || std::min(size.height, size.width) >= 3, "image",
         "a mosaic with sides of 3 or more", size);
  return {picture_info(op.to, inputs[0].type, size)};
}

Banding band_convert_color(const vision::ConvertColor& op, Inputs inputs) {
  return {!is_stacked(op.from, inputs), traits_of(op.to).planes == 1};
}

Outputs infer_extract_channels(const vision::ExtractChannels& op, Inputs inputs) {
  const ImageShape image = expect_image(inputs[0], pixel_types);
  for (const int64_t channel : op.channels) {
    if (channel < 0 || channel >= image.channels ||
        std::count(op.channels.begin(), op.channels.end(), channel) > 1) {
      invalid("channels: expected different ones from 0 to {}, got {}", image.channels - 1,
              op.channels);
    }
  }
  Outputs planes(op.channels.empty() ? image.channels : op.channels.size(),
                 {inputs[0].type, {image.height, image.width}});
  return planes;
}

Outputs infer_combine_channels(const vision::CombineChannels& /*op*/, Inputs inputs) {
  expect(inputs.size() >= 2 && inputs.size() <= 4, "planes", "two to four", inputs.size());
  const ImageShape image = expect_one_channel(inputs[0], pixel_types, "planes");
  for (const TensorInfo& plane : inputs) {
    expect_type_of(inputs[0], plane, "planes");
    expect_shape(plane, inputs[0].shape, "planes");
  }
  return {{inputs[0].type, {image.height, image.width, std::ssize(inputs)}}};
}

Outputs infer_extract_yuv(const vision::ExtractYuv& op, Inputs inputs) {
  const FormatTraits& format = expect_yuv(op.format);
  const Size2D size = expect_picture(op.format, inputs);
  const Size2D small = chroma_size(format, size);
  const TensorInfo chroma(DataType::u8, {small.height, small.width});
  return {{DataType::u8, {size.height, size.width}}, chroma, chroma};
}

Outputs infer_combine_yuv(const vision::CombineYuv& op, Inputs inputs) {
  const FormatTraits& format = expect_yuv(op.format);
  const ImageShape y = expect_one_channel(inputs[0], only_u8, "y");
  const TensorInfo output = picture_info(op.format, DataType::u8, {y.height, y.width});
  const Size2D small = chroma_size(format, {y.height, y.width});
  for (const size_t index : {1, 2}) {
    expect_type_of(inputs[0], inputs[index], index == 1 ? "u" : "v");
    expect_shape(inputs[index], {small.height, small.width}, index == 1 ? "u" : "v");
  }
  return {output};
}

}  // namespace

const FormatTraits& traits_of(ColorFormat format) {
  static constexpr std::array<FormatTraits, 17> all = {{
      {"rgb", 3, 1},
      {"bgr", 3, 1, {}, true},
      {"rgba", 4, 1},
      {"bgra", 4, 1, {}, true},
      {"gray", 1, 1},
      {"yuyv", 2, 1, {1, 2}},
      {"uyvy", 2, 1, {1, 2}},
      {"nv12", 1, 2, {2, 2}},
      {"nv21", 1, 2, {2, 2}},
      {"i420", 1, 3, {2, 2}},
      {"yuv444", 1, 3, {1, 1}},
      {"hsv", 3, 1, {}, false, ColorModel::hsv},
      {"lab", 3, 1, {}, false, ColorModel::lab},
      {"bayer_rggb", 1, 1, {}, false, ColorModel::mosaic, {0, 0}},
      {"bayer_bggr", 1, 1, {}, false, ColorModel::mosaic, {1, 1}},
      {"bayer_grbg", 1, 1, {}, false, ColorModel::mosaic, {0, 1}},
      {"bayer_gbrg", 1, 1, {}, false, ColorModel::mosaic, {1, 0}},
  }};
  expect_enum(format, ColorFormat::bayer_gbrg, "format");
  return all[static_cast<size_t>(format)];
}

bool is_stacked(ColorFormat format, Inputs planes) {
  return traits_of(format).planes > 1 && (planes.size() == 1 || !planes[1].present());
}

Size2D expect_picture(ColorFormat given, Inputs planes, Types types) {
  const FormatTraits& format = traits_of(given);
  const ImageShape first = expect_image(planes[0], types);
  if (first.channels != format.channels) {
    invalid("image: expected {} channel{} for {}, got {}", format.channels,
            format.channels == 1 ? "" : "s", format.name, planes[0]);
  }
  const auto count = std::count_if(planes.begin(), planes.end(),
                                   [](const TensorInfo& plane) { return plane.present(); });
  const bool stacked = is_stacked(given, planes);
  if (count != (stacked ? 1 : format.planes)) {
    invalid("{} comes as one tensor{}, but there are {}", format.name,
            format.planes > 1 ? fmt::format(" or as {} planes", format.planes) : "", count);
  }
  Size2D size{first.height, first.width};
  if (stacked) {
    if (first.height % 3 != 0) {
      invalid("image: expected a height that is a multiple of 3 for {} in one tensor, got {}",
              format.name, planes[0]);
    }
    size.height = first.height / 3 * format.chroma.height;
  }
  expect_whole_chroma(format, size);
  for (int64_t plane = 1; plane < count; ++plane) {
    const Size2D small = chroma_size(format, size);
    const int64_t pair = format.planes == 2 ? 2 : 1;
    const ImageShape chroma = expect_image(planes[plane], only_u8, "chroma");
    if (chroma.height != small.height || chroma.row_size() != small.width * pair) {
      invalid("chroma: expected {} rows of {} bytes, got {}", small.height, small.width * pair,
              planes[plane]);
    }
  }
  return size;
}

Definitions color_ops() {
  const std::vector<std::string_view> planes = {"image", "chroma?", "second_chroma?"};
  return {
      image_op<vision::ConvertColor, infer_convert_color>(planes, typed<band_convert_color>),
      image_op<vision::ExtractChannels, infer_extract_channels>({"image"}),
      image_op<vision::CombineChannels, infer_combine_channels>({"planes*"}),
      image_op<vision::ExtractYuv, infer_extract_yuv>(planes, nullptr),
      image_op<vision::CombineYuv, infer_combine_yuv>({"y", "u", "v"}, nullptr),
  };
}

}  // namespace foveal::ops
