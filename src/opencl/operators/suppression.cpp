// Each choice of a greedy pass depends on the one before, so one work group makes all of a class's.

#include "foveal/ops/detection.hpp"
#include "foveal/ops/selection.hpp"
#include "opencl/engines/copy.hpp"
#include "opencl/engines/host.hpp"
#include "opencl/engines/lines.hpp"
#include "opencl/families.hpp"

namespace foveal::opencl {
namespace {

// As Suppression in kernels/suppression.cl.
struct GreedyRule {
  // The most candidates of a class, and the most that it keeps.
  int64_t top_k;
  int64_t limit;
  float score_threshold;
  float iou_threshold;
  float eta;
  float min_size = -HUGE_VALF;
  // Added to the far corner.
  float extra = 0;
  int32_t sorts_corners = 0;
  int32_t skipped_class = -1;
  int32_t unused = 0;
};

// A limit of 0 is none.
int64_t limited(int64_t count, int64_t limit) { return limit > 0 ? std::min(count, limit) : count; }

// Each class's kept candidates, best first.
struct Survivors {
  Shape shape;
  int64_t limit;
  Array keys;
  Array counts;

  // The boxes are [images, classes, n, 4], and the scores [images, classes, n].
  Survivors(Recorder& recorder, const GreedyRule& rule, const Array& boxes, const Array& scores,
            const Array& labels = {})
      : shape(scores.shape),
        limit(rule.limit),
        keys(recorder.temporary({DataType::u64, shape})),
        counts(recorder.temporary({DataType::i32, {1, shape[0] * shape[1], 1}})) {
    const Array kept = recorder.temporary({DataType::f32, {counts.elements(), limit, 4}});
    recorder.launch({"suppression", "suppress"}, counts.elements() * recorder.group_size(), rule,
                    boxes, scores, labels, Plain{keys}, Plain{kept}, Plain{counts});
  }

  // Keeps the best of each image. Returns their keys in order, and their numbers.
  std::pair<Array, Array> keep_best(Recorder& recorder, int64_t capacity) const {
    const Array ranked = recorder.temporary({DataType::u64, {shape[0], shape[1] * limit}});
    const Array totals = recorder.temporary({DataType::i32, {shape[0]}});
    recorder.launch({"suppression", "rank_classes"}, shape[0] * recorder.group_size(), shape[1],
                    shape[2], limit, capacity, Plain{keys}, Plain{counts}, Plain{ranked},
                    Plain{totals});
    return {ranked, totals};
  }
};

void give_nothing(Recorder& recorder) {
  for (size_t i = 0; i < recorder.request().outputs.size(); ++i) fill(recorder, recorder.output(i));
}

Array for_each_class(const Array& boxes, const Array& scores) {
  return boxes.broadcast({scores.shape[0], scores.shape[1], scores.shape[2], 4});
}

void record_nms(Recorder& recorder, const Nms& op) {
  Array boxes = recorder.input(0);
  Array scores = recorder.input(1);
  if (scores.elements() == 0) return give_nothing(recorder);
  if (boxes.rank() == 3) boxes = boxes.unsqueezed(1);
  if (scores.rank() == 1) scores = scores.unsqueezed(0).unsqueezed(0);
  const int64_t count = scores.shape[2];
  const GreedyRule rule{.top_k = count,
                        .limit = limited(limited(count, op.class_capacity), op.capacity),
                        .score_threshold = op.score_threshold,
                        .iou_threshold = op.iou_threshold,
                        .eta = op.eta,
                        .min_size = op.min_size,
                        .extra = op.plus_one ? 1.0f : 0.0f,
                        .sorts_corners = 1};
  const Survivors survivors(recorder, rule, for_each_class(boxes, scores), scores,
                            recorder.input(2));
  if (op.capacity > 0 && op.capacity < scores.shape[1] * rule.limit) {
    survivors.keep_best(recorder, op.capacity);
  }
  if (survivors.counts.elements() > 1) scan_lines(recorder, survivors.counts, survivors.counts);
  const std::array outputs = {recorder.output(0), recorder.output(1), recorder.output(2)};
  recorder.launch({"suppression", "list_kept"}, outputs[1].elements(), scores,
                  Plain{survivors.keys}, Plain{survivors.counts}, outputs[0], outputs[1],
                  outputs[2]);
}

// The sort counts in 32 bits.
bool has_few_candidates(const Request& request) { return request.inputs[1].elements() < 1 << 30; }

// Labels share one pass, which has no count or threshold for each.
bool is_plain_nms(const Request& request) {
  const Nms& op = request.options<Nms>();
  return op.kind == Suppression::hard && has_few_candidates(request) &&
         !request.inputs[0].quantization.is_per_channel() &&
         !request.inputs[1].quantization.is_per_channel() &&
         (!request.inputs[2].present() || (op.eta == 1 && op.class_capacity == 0));
}

void record_nms_on_host(Recorder& recorder, const Nms& /*op*/) { leave_to_host(recorder); }

void record_detection_output(Recorder& recorder, const DetectionOutput& op) {
  const Array scores = recorder.input(1).permuted({0, 2, 1});
  if (scores.elements() == 0 || op.capacity == 0) return give_nothing(recorder);
  const int64_t count = scores.shape[2];
  const Array given = recorder.input(0);
  const Array offsets = given.rank() == 3 ? given.unsqueezed(1) : given.permuted({0, 2, 1, 3});
  const Array decoded = recorder.temporary(offsets.dense());
  recorder.launch({"suppression", "decode_boxes"}, offsets.elements() / 4, offsets,
                  reshaped(recorder, recorder.input(2), {1, 2, count, 4}), op.coding,
                  op.variances_applied, Plain{decoded});
  const Array boxes = for_each_class(decoded, scores);
  const GreedyRule rule{.top_k = limited(count, op.top_k),
                        .limit = limited(limited(count, op.class_capacity), op.capacity),
                        .score_threshold = op.score_threshold,
                        .iou_threshold = op.iou_threshold,
                        .eta = op.eta,
                        .skipped_class = op.background_class};
  const auto [ranked, totals] =
      Survivors(recorder, rule, boxes, scores).keep_best(recorder, op.capacity);
  const Array rows = recorder.output(0);
  recorder.launch({"suppression", "list_detections"}, scores.shape[0] * op.capacity, boxes, scores,
                  Plain{ranked}, ranked.shape[1], Plain{totals}, rows, recorder.output(2));
  copy(recorder, totals, recorder.output(1));
}

}  // namespace

Implementations suppression_implementations() {
  return {recorded<Nms, record_nms>("greedy groups", is_plain_nms),
          recorded<Nms, record_nms_on_host>("host"),
          recorded<DetectionOutput, record_detection_output>("greedy groups", has_few_candidates)};
}

}  // namespace foveal::opencl
