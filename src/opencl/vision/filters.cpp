#include <bit>

#include "foveal/vision/pyramids.hpp"
#include "opencl/families.hpp"
#include "opencl/vision/stencil.hpp"
#include "tables/bilateral.hpp"

namespace foveal::opencl {
namespace {

template <class Options>
void record_blur(Recorder& recorder, const Options& op) {
  const Array image = recorder.input(0).as_image();
  filter_separably(recorder, image, recorder.output().as_image(), separable_taps(op, image.type),
                   {op.border, op.border_value, image.type});
}

// Integers are summed exactly, however large the window.
void record_box_blur(Recorder& recorder, const vision::BoxBlur& op) {
  const Array image = recorder.input(0).as_image();
  if (image.type == DataType::f32) return record_blur(recorder, op);
  const auto [height, width] = pair_of(op.size);
  const Edges edges(op.border, op.border_value, image.type);
  // Sums below 2^24 are exact in f32, and a multiplier of 26 bits divides them exactly.
  const int64_t area = op.size.height * op.size.width;
  if (image.type != DataType::i16 && area << 8 * size_of(image.type) <= 1 << 24) {
    const int shift = 24 + static_cast<int>(std::bit_width(static_cast<uint64_t>(area)));
    return fold_rectangle(recorder, image, recorder.output().as_image(), op.size,
                          {.edges = edges,
                           .fold = Stencil::Fold::whole,
                           .bias = static_cast<int32_t>(area / 2),
                           .multiplier = static_cast<int32_t>(ceil_div(int64_t{1} << shift, area)),
                           .shift = shift});
  }
  const Array columns = recorder.temporary({DataType::i32, image.shape});
  recorder.launch({"stencil", "mean_along"}, image.elements(), image, columns, edges, true, height,
                  1, 1);
  recorder.launch({"stencil", "mean_along"}, image.elements(), columns,
                  recorder.output().as_image(), edges, false, width, height, height * width);
}

void record_filter(Recorder& recorder, const vision::Filter& op) {
  const Array image = recorder.input(0).as_image();
  if (!separable_taps(op, image.type).down.empty()) return record_blur(recorder, op);
  const Array out = recorder.output().as_image();
  Stencil how{{op.border, op.border_value, image.type}};
  how.finish_with(float_finish(out.type, op.divisor, op.offset));
  fold_taps(recorder, image, out, taps_of(op.taps), how);
}

void record_gradient(Recorder& recorder, const vision::Gradient& op) {
  const Array image = recorder.input(0).as_image();
  const Array dx = recorder.output(0).as_image();
  find_gradient(recorder, image, dx, recorder.output(1).as_image(),
                ops::gradient_taps(op.size, op.kind), {op.border, op.border_value, image.type});
}

void record_bilateral_filter(Recorder& recorder, const vision::BilateralFilter& op) {
  const Array image = recorder.input(0).as_image();
  const BilateralTaps disk(op);
  const Array taps = recorder.records(disk.taps);
  recorder.launch({"stencil", "bilateral"}, image.shape[0] * image.shape[1], image,
                  recorder.output().as_image(), Plain{taps}, static_cast<int32_t>(disk.taps.size()),
                  Edges(op.border, op.border_value, image.type), disk.radius, disk.factor);
}

void record_rank_filter(Recorder& recorder, const vision::RankFilter& op) {
  const Array image = recorder.input(0).as_image();
  const Array out = recorder.output().as_image();
  const vision::Grid mask = ops::mask_of(op);
  const std::vector<Tap> taps = taps_of(mask);
  const bool is_rectangle = taps.size() == mask.values.size();
  if (op.kind == vision::RankKind::median) {
    const Edges edges(op.border.value_or(vision::Border::replicate), op.border_value, image.type);
    if (is_rectangle && mask.size.height == 3 && mask.size.width == 3) {
      return recorder.launch({"stencil", "median_of_nine"}, strips_of(out), image, out, edges);
    }
    return recorder.launch({"stencil", "median"}, out.elements(), image, out,
                           Plain{recorder.records(taps)}, static_cast<int32_t>(taps.size()), edges);
  }
  const bool least = op.kind == vision::RankKind::minimum;
  const double ignored = least ? HUGE_VAL : -HUGE_VAL;
  const Stencil how{{op.border.value_or(vision::Border::constant),
                     op.border ? op.border_value : ignored, image.type},
                    least ? Stencil::Fold::least : Stencil::Fold::greatest};
  is_rectangle ? fold_rectangle(recorder, image, out, mask.size, how)
               : fold_taps(recorder, image, out, taps, how);
}

void record_suppress_non_maxima(Recorder& recorder, const vision::SuppressNonMaxima& op) {
  const Array image = recorder.input(0).as_image();
  recorder.launch({"stencil", "suppress_non_maxima"}, strips_of(image), image,
                  recorder.output().as_image(),
                  Edges(op.border.value_or(vision::Border::constant),
                        op.border ? op.border_value : -HUGE_VAL, image.type));
}

void record_pyramid_down(Recorder& recorder, const vision::PyramidDown& op) {
  const Array image = recorder.input(0).as_image();
  filter_separably(recorder, image, recorder.output().as_image(),
                   SeparableTaps::mean({1, 4, 6, 4, 1}, {1, 4, 6, 4, 1}),
                   {op.border, op.border_value, image.type}, 2);
}

// Even and odd outputs each see a part of the taps, which makes four small filters.
void record_pyramid_up(Recorder& recorder, const vision::PyramidUp& /*op*/) {
  const Array image = recorder.input(0).as_image();
  const Array out = recorder.output().as_image();
  // Reflecting the large image repeats the small one's last pixel.
  Edges edges(vision::Border::reflect, 0, image.type);
  edges.after = vision::Border::replicate;
  const std::array<ops::Taps, 2> taps = {{{1, 6, 1}, {0, 1, 1}}};
  for (int i = 0; i < 4; ++i) {
    const Array part = out.stepped(0, i / 2, 2).stepped(1, i % 2, 2);
    if (part.elements() > 0) {
      filter_separably(recorder, image, part, SeparableTaps::mean(taps[i / 2], taps[i % 2]), edges);
    }
  }
}

}  // namespace

Implementations filter_implementations() {
  return {recorded<vision::BoxBlur, record_box_blur>("stencil"),
          recorded<vision::GaussianBlur, record_blur<vision::GaussianBlur>>("stencil"),
          recorded<vision::Filter, record_filter>("stencil"),
          recorded<vision::Gradient, record_gradient>("stencil"),
          recorded<vision::BilateralFilter, record_bilateral_filter>("stencil"),
          recorded<vision::RankFilter, record_rank_filter>("stencil"),
          recorded<vision::SuppressNonMaxima, record_suppress_non_maxima>("stencil"),
          recorded<vision::PyramidDown, record_pyramid_down>("stencil"),
          recorded<vision::PyramidUp, record_pyramid_up>("stencil")};
}

}  // namespace foveal::opencl
