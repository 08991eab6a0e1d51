#include "ops/vision/color.hpp"

#include "reference/vision/color_models.hpp"
#include "reference/vision/picture.hpp"

namespace foveal::reference {

namespace {

using vision::ColorFormat;
// R, G, B and A, or Y, U and V.
using Colour = std::array<double, 4>;

// Where a component of pixel (y, x) stands, in the values of all the planes one after another.
int64_t place_of(ColorFormat format, Size2D size, int64_t y, int64_t x, int component) {
  const ops::FormatTraits& traits = ops::traits_of(format);
  const int64_t pixel = y * size.width + x;
  const int64_t area = size.height * size.width;
  const int64_t quarter = y / 2 * (size.width / 2) + x / 2;
  switch (format) {
    case ColorFormat::gray: return pixel;
    case ColorFormat::yuyv: return component == 0 ? 2 * pixel : pixel / 2 * 4 + 2 * component - 1;
    case ColorFormat::uyvy:
      return component == 0 ? 2 * pixel + 1 : pixel / 2 * 4 + 2 * component - 2;
    case ColorFormat::nv12: return component == 0 ? pixel : area + 2 * quarter + component - 1;
    case ColorFormat::nv21: return component == 0 ? pixel : area + 2 * quarter + 2 - component;
    case ColorFormat::i420:
      return component == 0 ? pixel : area + (component - 1) * area / 4 + quarter;
    case ColorFormat::yuv444: return component * area + pixel;
    default:
      return pixel * traits.channels +
             (traits.blue_first && component < 3 ? 2 - component : component);
  }
}

std::vector<double> all_planes(const Call& call) {
  std::vector<double> values;
  for (size_t i = 0; i < call.inputs().size(); ++i) {
    const std::vector<double> plane = call.read(i).values;
    values.insert(values.end(), plane.begin(), plane.end());
  }
  return values;
}

class ColourSpace {
 public:
  explicit ColourSpace(const vision::ConvertColor& op)
      : red_(op.standard == vision::ColorStandard::bt601 ? 0.299 : 0.2126),
        blue_(op.standard == vision::ColorStandard::bt601 ? 0.114 : 0.0722),
        limited_(op.range == vision::ColorRange::limited) {}

  double luma(const Colour& rgb) const {
    return red_ * rgb[0] + (1 - red_ - blue_) * rgb[1] + blue_ * rgb[2];
  }
  Colour to_yuv(const Colour& rgb) const {
    const double y = luma(rgb);
    const double gain = limited_ ? 112.0 / 255 : 0.5;
    return {limited_ ? 16 + y * 219 / 255 : y, 128 + gain * (rgb[2] - y) / (1 - blue_),
            128 + gain * (rgb[0] - y) / (1 - red_)};
  }
  Colour to_rgb(const Colour& yuv) const {
    const double y = limited_ ? std::max(yuv[0] - 16, 0.0) * 255 / 219 : yuv[0];
    const double gain = limited_ ? 255.0 / 112 : 2;
    const double r = y + gain * (yuv[2] - 128) * (1 - red_);
    const double b = y + gain * (yuv[1] - 128) * (1 - blue_);
    return {r, (y - red_ * r - blue_ * b) / (1 - red_ - blue_), b, 255};
  }

 private:
  double red_;
  double blue_;
  bool limited_;
};

void run_convert_color(const vision::ConvertColor& op, const Call& call) {
  const ops::FormatTraits& from = ops::traits_of(op.from);
  const ops::FormatTraits& to = ops::traits_of(op.to);
  if (from.model != ops::ColorModel::plain || to.is_color_space()) {
    return convert_color_model(from, to, call);
  }
  const Size2D size = ops::expect_picture(op.from, call.inputs(), ops::color_types);
  const std::vector<double> source = all_planes(call);
  const ColourSpace space(op);
  const auto converted = [&](int64_t y, int64_t x) -> Colour {
    Colour colour = {0, 0, 0, ops::opaque_of(call.output().type())};
    for (int i = 0; i < std::max<int64_t>(from.channels, 3); ++i) {
      colour[i] = source[place_of(op.from, size, y, x, i)];
    }
    if (op.to == ColorFormat::gray) {
      return {from.is_yuv() || op.from == op.to ? colour[0] : space.luma(colour)};
    }
    if (from.is_yuv() == to.is_yuv()) return colour;
    return to.is_yuv() ? space.to_yuv(colour) : space.to_rgb(colour);
  };

  Array result(call.output_shape());
  for_each_index({size.height, size.width}, [&](const Dims& pixel) {
    for (int i = 0; i < (to.is_yuv() ? 1 : to.channels); ++i) {
      result.values[place_of(op.to, size, pixel[0], pixel[1], i)] =
          converted(pixel[0], pixel[1])[i];
    }
    if (!to.is_yuv() || pixel[0] % to.chroma.height != 0 || pixel[1] % to.chroma.width != 0) return;
    const bool first_only = !from.is_yuv() && to.chroma.height == 2 && !op.average_chroma;
    const Shape block = first_only ? Shape{1, 1} : Shape{to.chroma.height, to.chroma.width};
    for (const int i : {1, 2}) {
      double sum = 0;
      for_each_index(block,
                     [&](const Dims& d) { sum += converted(pixel[0] + d[0], pixel[1] + d[1])[i]; });
      result.values[place_of(op.to, size, pixel[0], pixel[1], i)] =
          half_up(call, sum / static_cast<double>(block.product()));
    }
  });
  call.write(result);
}

void run_extract_channels(const vision::ExtractChannels& op, const Call& call) {
  const Picture image(call, 0);
  for (int i = 0; i < (op.channels.empty() ? image.channels : op.channels.size()); ++i) {
    const int64_t channel = op.channels.empty() ? i : op.channels[i];
    write_pixels(
        call, [&](int64_t y, int64_t x, int64_t) { return image(y, x, channel); }, i);
  }
}

void run_combine_channels(const vision::CombineChannels& /*op*/, const Call& call) {
  std::vector<Picture> planes;
  while (planes.size() < call.inputs().size()) planes.emplace_back(call, planes.size());
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) { return planes[channel](y, x); });
}

void run_extract_yuv(const vision::ExtractYuv& op, const Call& call) {
  const Size2D size = ops::expect_picture(op.format, call.inputs());
  const std::vector<double> source = all_planes(call);
  for (int i = 0; i < 3; ++i) {
    const Size2D step = i == 0 ? Size2D{1, 1} : ops::traits_of(op.format).chroma;
    const auto component = [&](int64_t y, int64_t x, int64_t) {
      return source[place_of(op.format, size, y * step.height, x * step.width, i)];
    };
    write_pixels(call, component, i);
  }
}

void run_combine_yuv(const vision::CombineYuv& op, const Call& call) {
  const ops::ImageShape luma(call.inputs()[0]);
  Array result(call.output_shape());
  for (int i = 0; i < 3; ++i) {
    const Picture plane(call, i);
    const Size2D step = i == 0 ? Size2D{1, 1} : ops::traits_of(op.format).chroma;
    for_each_index({plane.height, plane.width}, [&](const Dims& at) {
      result.values[place_of(op.format, {luma.height, luma.width}, at[0] * step.height,
                             at[1] * step.width, i)] = plane(at[0], at[1]);
    });
  }
  call.write(result);
}

}  // namespace

Implementations color_references() {
  return {meaning<vision::ConvertColor, run_convert_color>(),
          meaning<vision::ExtractChannels, run_extract_channels>(),
          meaning<vision::CombineChannels, run_combine_channels>(),
          meaning<vision::ExtractYuv, run_extract_yuv>(),
          meaning<vision::CombineYuv, run_combine_yuv>()};
}

}  // namespace foveal::reference
