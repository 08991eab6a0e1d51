#include "ops/vision/color.hpp"

#include "opencl/engines/copy.hpp"
#include "opencl/families.hpp"
#include "opencl/vision/stencil.hpp"
#include "tables/color_weights.hpp"

namespace foveal::opencl {
namespace {

using vision::ColorFormat;

// Y, U and V, each as a 2-D view at its own size.
using Components = std::array<Array, 3>;

Components of_planes(ColorFormat format, const std::vector<Array>& planes) {
  if (planes.size() == 3) return {planes[0], planes[1], planes[2]};
  if (planes.size() == 2) {
    const int u = format == ColorFormat::nv21 ? 1 : 0;
    return {planes[0], planes[1].picked(2, u), planes[1].picked(2, 1 - u)};
  }
  const int luma = format == ColorFormat::uyvy ? 1 : 0;
  const Array chroma = planes[0].picked(2, 1 - luma);
  return {planes[0].picked(2, luma), chroma.stepped(1, 0, 2), chroma.stepped(1, 1, 2)};
}

// Of a row of bytes that has the planes one after another.
Components of_stack(ColorFormat format, Size2D size, const Array& bytes) {
  const ops::FormatTraits& traits = ops::traits_of(format);
  Shape chroma = {size.height / traits.chroma.height, size.width / traits.chroma.width};
  if (traits.planes == 2) chroma.push_back(2);
  std::vector<Array> planes;
  for (int64_t next = 0; std::ssize(planes) < traits.planes; next += planes.back().elements()) {
    const Shape shape = planes.empty() ? Shape{size.height, size.width} : chroma;
    planes.push_back(bytes.sliced(0, next, next + shape.product()).reshaped(shape).value());
  }
  return of_planes(format, planes);
}

Components read_yuv(Recorder& recorder, ColorFormat format, Size2D size) {
  const std::vector<Argument>& inputs = recorder.request().inputs;
  if (ops::is_stacked(format, inputs)) {
    return of_stack(format, size, reshaped(recorder, recorder.input(0), {inputs[0].elements()}));
  }
  std::vector<Array> planes;
  while (std::ssize(planes) < ops::traits_of(format).planes) {
    planes.push_back(recorder.input(planes.size()));
  }
  return of_planes(format, planes);
}

Components written_yuv(Recorder& recorder, ColorFormat format, Size2D size) {
  const Array out = recorder.output();
  return ops::traits_of(format).planes == 1
             ? of_planes(format, {out})
             : of_stack(format, size, reshaped_result(recorder, out, {out.elements()}));
}

void weigh_channels(Recorder& recorder, const Array& image, const Array& plane,
                    const ChannelWeights& weights, Size2D source_step = {1, 1},
                    Size2D step = {1, 1}, Size2D block = {1, 1}) {
  recorder.launch({"pixels", "weigh_channels"}, plane.elements(), image, plane, weights,
                  pair_of(source_step), pair_of(step), pair_of(block));
}

void convert_from_yuv(Recorder& recorder, const vision::ConvertColor& op, Size2D size) {
  const ops::FormatTraits& from = ops::traits_of(op.from);
  const ops::FormatTraits& to = ops::traits_of(op.to);
  const Components source = read_yuv(recorder, op.from, size);
  if (op.to == ColorFormat::gray) {
    return copy(recorder, source[0].as_image(), recorder.output().as_image());
  }
  if (!to.is_yuv()) {
    const YuvWeights w = yuv_weights(op.standard, op.range);
    return recorder.launch({"pixels", "from_yuv"}, size.height * size.width, source[0], source[1],
                           source[2], recorder.output(), pair_of(from.chroma), int32_t{w.black},
                           w.luma, std::array{w.own[0], w.green[0], w.green[1], w.own[1]},
                           to.blue_first);
  }
  const Components target = written_yuv(recorder, op.to, size);
  copy(recorder, source[0].as_image(), target[0].as_image());
  for (const int i : {1, 2}) {
    weigh_channels(recorder, source[i], target[i], {{1 << color_bits, 0, 0}, 0}, from.chroma,
                   to.chroma, to.chroma);
  }
}

void convert_from_rgb(Recorder& recorder, const vision::ConvertColor& op, const Array& image) {
  const ops::FormatTraits& from = ops::traits_of(op.from);
  const ops::FormatTraits& to = ops::traits_of(op.to);
  const Size2D size{image.shape[0], image.shape[1]};
  const Array out = recorder.output().as_image();
  const RgbWeights weights(op.standard, op.range, from.blue_first);
  if (op.from == op.to) {
    copy(recorder, image, out);
  } else if (to.is_yuv()) {
    const Components target = written_yuv(recorder, op.to, size);
    const Size2D block = to.chroma.height == 2 && !op.average_chroma ? Size2D{1, 1} : to.chroma;
    weigh_channels(recorder, image, target[0], weights.yuv[0]);
    for (const int i : {1, 2}) {
      weigh_channels(recorder, image, target[i], weights.yuv[i], {1, 1}, to.chroma, block);
    }
  } else if (to.channels == 1 && image.type == DataType::u8) {
    weigh_channels(recorder, image, out, weights.gray);
  } else {
    recorder.launch({"pixels", "recolor"}, size.height * size.width, image, out,
                    to.channels > 1 && from.blue_first != to.blue_first,
                    std::array{weights.luma[0], weights.luma[1], weights.luma[2],
                               static_cast<float>(ops::opaque_of(out.type))});
  }
}

void record_convert_color(Recorder& recorder, const vision::ConvertColor& op) {
  if (!ops::traits_of(op.from).is_yuv()) {
    return convert_from_rgb(recorder, op, recorder.input(0).as_image());
  }
  convert_from_yuv(recorder, op, ops::expect_picture(op.from, recorder.request().inputs));
}

void record_color_space(Recorder& recorder, const vision::ConvertColor& op) {
  const Array image = recorder.input(0);
  recorder.launch({"color_models", "change_color_space"}, image.shape[0] * image.shape[1], image,
                  recorder.output(), color_space_map(op, image.type),
                  ops::traits_of(op.from).blue_first, ops::traits_of(op.to).blue_first,
                  static_cast<float>(ops::opaque_of(image.type)));
}

void record_demosaic(Recorder& recorder, const vision::ConvertColor& op) {
  const Array mosaic = recorder.input(0).as_image();
  const bool to_gray = op.to == ColorFormat::gray;
  const Array colours =
      to_gray ? recorder.temporary({mosaic.type, {mosaic.shape[0], mosaic.shape[1], 3}})
              : recorder.output();
  recorder.launch({"color_models", "demosaic"}, mosaic.elements(), mosaic, colours,
                  pair_of(ops::traits_of(op.from).red), ops::traits_of(op.to).blue_first,
                  static_cast<float>(ops::opaque_of(mosaic.type)));
  if (to_gray) convert_from_rgb(recorder, {ColorFormat::rgb, op.to, op.standard}, colours);
}

void record_extract_yuv(Recorder& recorder, const vision::ExtractYuv& op) {
  const Components source =
      read_yuv(recorder, op.format, ops::expect_picture(op.format, recorder.request().inputs));
  for (size_t i = 0; i < source.size(); ++i) {
    copy(recorder, source[i].as_image(), recorder.output(i).as_image());
  }
}

void record_combine_yuv(Recorder& recorder, const vision::CombineYuv& op) {
  const Shape& luma = recorder.request().inputs[0].shape;
  const Components target = written_yuv(recorder, op.format, {luma[0], luma[1]});
  for (size_t i = 0; i < target.size(); ++i) {
    copy(recorder, recorder.input(i).as_image(), target[i].as_image());
  }
}

void record_extract_channels(Recorder& recorder, const vision::ExtractChannels& op) {
  const Array image = recorder.input(0).as_image();
  for (int64_t i = 0; i < std::ssize(recorder.request().outputs); ++i) {
    copy(recorder, image.picked(2, op.channels.empty() ? i : op.channels[i]), recorder.output(i));
  }
}

void record_combine_channels(Recorder& recorder, const vision::CombineChannels& /*op*/) {
  const Array out = recorder.output();
  for (int64_t i = 0; i < out.shape[2]; ++i) {
    copy(recorder, recorder.input(i).as_image(), out.sliced(2, i, i + 1));
  }
}

}  // namespace

Implementations color_implementations() {
  return {recorded<vision::ConvertColor, record_color_space>("floats", ops::changes_color_space),
          recorded<vision::ConvertColor, record_demosaic>("demosaic", ops::reads_mosaic),
          recorded<vision::ConvertColor, record_convert_color>("pixels"),
          recorded<vision::ExtractYuv, record_extract_yuv>("copy"),
          recorded<vision::CombineYuv, record_combine_yuv>("copy"),
          recorded<vision::ExtractChannels, record_extract_channels>("copy"),
          recorded<vision::CombineChannels, record_combine_channels>("copy")};
}

}  // namespace foveal::opencl
