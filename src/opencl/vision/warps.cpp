#include "foveal/vision/geometry.hpp"
#include "opencl/families.hpp"
#include "opencl/vision/stencil.hpp"
#include "tables/axis_taps.hpp"

namespace foveal::opencl {
namespace {

// These two are as in kernels/warp.cl.
constexpr int64_t warp_segment = 256;
constexpr int64_t sampled_rows = 4;

void resample(Recorder& recorder, const vision::Resize& op, int axis, const Array& image,
              const Array& out, float offset) {
  const AxisTaps taps(op, image.shape[axis], out.shape[axis]);
  recorder.launch({"resample", axis == 0 ? "resample_down" : "resample_across"}, strips_of(out),
                  image, out, Plain{recorder.table(taps.first)},
                  Plain{recorder.table(taps.weights)}, static_cast<int32_t>(taps.taps), offset);
}

void record_resize_image(Recorder& recorder, const vision::Resize& op) {
  const Array image = recorder.input(0).as_image();
  if (op.interpolation == vision::Interpolation::nearest) {
    const Array out = recorder.output().as_image();
    const Array rows = recorder.table(AxisTaps(op, image.shape[0], op.size.height).first);
    const Array columns = recorder.table(AxisTaps(op, image.shape[1], op.size.width).first);
    return recorder.launch({"resample", "pick_pixels"}, strips_of(out), image, out, Plain{rows},
                           Plain{columns});
  }
  const Array columns =
      recorder.temporary({DataType::f32, {op.size.height, image.shape[1], image.shape[2]}});
  resample(recorder, op, 0, image, columns, 0);
  // A mean of four is in quarters, so an eighth rounds its halves up.
  resample(recorder, op, 1, columns, recorder.output().as_image(),
           is_integer(image.type) && halves_image(op, image) ? 0.125f : 0);
}

template <class Options>
void sample_image(Recorder& recorder, const Options& op, const Array& lines, const Array& map_x,
                  const Array& map_y) {
  const Array image = recorder.input(0).as_image();
  const Array out = recorder.output().as_image();
  recorder.launch({"warp", "sample"}, ceil_div(out.shape[0], sampled_rows) * out.shape[1], image,
                  out, Plain{lines}, map_x, map_y, Edges(op.border, op.border_value, image.type),
                  op.interpolation);
}

void record_warp(Recorder& recorder, const vision::Warp& op) {
  const int64_t segments = ceil_div(op.size.width, warp_segment);
  const Array lines = recorder.temporary({DataType::f32, {op.size.height, segments, 6}});
  recorder.launch({"warp", "find_lines", recorder.backend().limits().doubles ? " -DDOUBLES" : ""},
                  op.size.height * segments, recorder.input(1), op.inverse, op.size.height,
                  segments, Plain{lines}, LogFaults());
  sample_image(recorder, op, lines, {}, {});
}

void record_remap(Recorder& recorder, const vision::Remap& op) {
  const Array map_x = recorder.input(1);
  sample_image(recorder, op, {}, map_x, recorder.input(2));
}

}  // namespace

Implementations warp_implementations() {
  return {recorded<vision::Resize, record_resize_image>("separable"),
          recorded<vision::Warp, record_warp>("sampling"),
          recorded<vision::Remap, record_remap>("sampling")};
}

}  // namespace foveal::opencl
