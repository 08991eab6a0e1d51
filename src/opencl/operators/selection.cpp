#include "foveal/ops/selection.hpp"

#include "foveal/ops/keypoints.hpp"
#include "foveal/vision/flow.hpp"
#include "opencl/engines/compaction.hpp"
#include "opencl/engines/copy.hpp"
#include "opencl/engines/lines.hpp"
#include "opencl/families.hpp"

namespace foveal::opencl {
namespace {

void record_top_k(Recorder& recorder, const TopK& op) {
  const Array given = recorder.input(0);
  const LineForm form(given, resolve_axis(op.axis, given.rank()));
  const Array x = form.input(recorder, given);
  const Array values = form.result(recorder, recorder.output(0));
  const Sorted sorted = sort_lines(recorder, x, op.k, op.largest);
  recorder.launch({"sort", "take_sorted"}, values.elements(), x, Plain{sorted.positions}, values,
                  form.result(recorder, recorder.output(1)));
}

void record_nonzero(Recorder& recorder, const NonZero& /*op*/) {
  const Array rows = recorder.output(0);
  list_nonzero(recorder, recorder.input(0), rows, recorder.output(1));
}

void record_threshold_keypoints(Recorder& recorder, const ThresholdKeypoints& op) {
  const Array image = recorder.input(0).stored();
  const Array points = recorder.output(0);
  list_points(recorder, image, op.threshold, image, points, recorder.output(1));
}

// x and y are a key point's first two words.
void record_positions(Recorder& recorder, const vision::Positions& /*op*/) {
  Array places = recorder.input(0).words().sliced(1, 0, 2);
  places.type = DataType::i32;
  copy(recorder, places, recorder.output());
}

}  // namespace

Implementations selection_implementations() {
  return {recorded<TopK, record_top_k>("merge sort"),
          recorded<NonZero, record_nonzero>("compaction"),
          recorded<ThresholdKeypoints, record_threshold_keypoints>("compaction"),
          recorded<vision::Positions, record_positions>("copy")};
}

}  // namespace foveal::opencl
