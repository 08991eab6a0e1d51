#include "tables/features.hpp"

#include "opencl/engines/compaction.hpp"
#include "opencl/engines/copy.hpp"
#include "opencl/engines/lines.hpp"
#include "opencl/families.hpp"
#include "opencl/vision/stencil.hpp"
#include "tables/peaks.hpp"

namespace foveal::opencl {
namespace {

Array plane_like(Recorder& recorder, const Array& image, DataType type) {
  return recorder.temporary({type, image.shape.slice(0, 2)});
}

void record_canny(Recorder& recorder, const vision::Canny& op) {
  const Array image = recorder.input(0).as_image();
  const Array out = recorder.output();
  const CannyUnits units(op);
  const Array dx = recorder.temporary({DataType::i16, image.shape});
  const Array dy = recorder.temporary(dx);
  find_gradient(recorder, image, dx, dy, ops::gradient_taps(op.gradient),
                {op.border, op.border_value, image.type}, units.divisor);

  const Array parents = recorder.temporary({DataType::u32, {out.elements() + 1}});
  const int64_t group = std::max<int64_t>(recorder.group_size(), 4);
  const int64_t tiles_across = ceil_div(out.shape[1], group - 2);
  recorder.launch({"canny", "find_ridges", "", group},
                  ceil_div(out.shape[0], strip_rows) * tiles_across * group, dx, dy, out,
                  op.norm == vision::Norm::l2, units.low, units.high, Divisor(tiles_across),
                  Plain{parents});
  for (const char* kernel : {"join_ridges", "settle_weak"}) {
    recorder.launch({"canny", kernel, "", group}, strips_of(out), out, Plain{parents});
  }
}

template <class Options>
void record_corner_response(Recorder& recorder, const Options& options) {
  const CornerResponse op(options);
  const Array image = recorder.input(0).as_image();
  const Array dx = plane_like(recorder, image, DataType::f32).as_image();
  const Array dy = recorder.temporary(dx);
  const Edges edges(op.border, 0, image.type);
  find_gradient(recorder, image, dx, dy, ops::gradient_taps(op.gradient), edges,
                op.divisor(image.type));
  recorder.launch({"features", "corner_response"}, strips_of(image), dx, dy, recorder.output(),
                  op.block, op.k.has_value(), op.k.value_or(0), edges);
}

// The device lists the peaks, and the host keeps those that are far enough apart.
void record_find_peaks(Recorder& recorder, const vision::FindPeaks& op) {
  const Array image = recorder.input(0);
  const Array mask = recorder.input(1);
  const Array counted = mask.present() ? plane_like(recorder, image, DataType::f32) : image;
  if (mask.present()) {
    recorder.launch({"features", "apply_mask"}, image.elements(), image, mask, Plain{counted});
  }
  const Array greatest = recorder.temporary({DataType::f32, {1, 1, 1}});
  reduce_lines(recorder, reshaped(recorder, counted, {1, image.elements(), 1}), greatest, {},
               ReduceKind::max, Choice::first_number);
  const Array marks = plane_like(recorder, image, DataType::u8);
  recorder.launch({"features", "mark_peaks"}, image.elements(), image, mask, Plain{greatest},
                  op.threshold, op.quality, Plain{marks});
  const Array found = recorder.temporary({DataType::i32, {image.elements(), 3}});
  const Array count = recorder.temporary({DataType::i64, {}});
  list_points(recorder, marks, 1, image, found, count);

  const Array points = recorder.output(0);
  const auto keep = [spacer = PeakSpacer(op, image.shape[0], image.shape[1])](
                        const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs) {
    std::vector<Peak> peaks;
    const auto* words = inputs[0].data<const int32_t>();
    for (int64_t i = 0; i < inputs[0].elements(); i += 3) {
      peaks.push_back({std::bit_cast<float>(words[i + 2]), words[i + 1], words[i]});
    }
    std::vector<const Peak*> cells(spacer.cells());
    std::fill_n(outputs[0].data<KeyPoint>(), outputs[0].elements(), KeyPoint{});
    *outputs[1].data<int64_t>() = spacer.keep(peaks, cells.data(), outputs[0].data<KeyPoint>());
  };
  recorder.on_host({found},
                   {points.is_dense() ? points : staged_result(recorder, points, points.dense()),
                    recorder.output(1)},
                   keep, count);
}

void record_fast_corners(Recorder& recorder, const vision::FastCorners& op) {
  const Array image = recorder.input(0);
  const Array contrasts = plane_like(recorder, image, DataType::u8);
  const Array marks = recorder.temporary(contrasts);
  const Array strengths = recorder.temporary(contrasts);
  recorder.launch({"features", "fast_contrast"}, image.elements(), image, op.threshold,
                  Plain{contrasts});
  recorder.launch({"features", "mark_corners"}, image.elements(), contrasts, op.suppress,
                  Plain{marks}, Plain{strengths});
  const int64_t height = image.shape[0];
  const Array counts = recorder.temporary({DataType::i32, {height + 1, UINT8_MAX + 1}});
  fill(recorder, counts);
  recorder.launch({"features", "count_strengths"}, image.elements(), marks, Plain{strengths},
                  Plain{counts});
  recorder.launch({"features", "keep_strongest"}, height, marks, Plain{strengths}, Plain{counts},
                  op.capacity, recorder.output(1));
  list_points(recorder, marks, 1, strengths, recorder.output(0),
              recorder.temporary({DataType::i64, {}}));
}

}  // namespace

Implementations feature_implementations() {
  return {recorded<vision::Canny, record_canny>("union-find"),
          recorded<vision::HarrisResponse, record_corner_response>("stencil"),
          recorded<vision::MinEigenvalue, record_corner_response>("stencil"),
          recorded<vision::FindPeaks, record_find_peaks>("compaction, then host"),
          recorded<vision::FastCorners, record_fast_corners>("compaction")};
}

}  // namespace foveal::opencl
