#include <cmath>

#include "foveal/ops/detection.hpp"
#include "reference/boxes.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

struct Detection {
  int64_t label;
  int64_t prior;
  double score;
  Box box;
};

Box decode(const DetectionOutput& op, const double* offset, const double* prior,
           const double* variance) {
  Box box{};
  const auto move = [&](int i) { return offset[i] * (op.variances_applied ? 1 : variance[i]); };
  for (int i = 0; i < 4; ++i) {
    const int axis = i % 2;
    const double side = prior[axis + 2] - prior[axis];
    const double centre = prior[axis] + side / 2 + move(axis) * side;
    box[i] = op.coding == BoxCoding::center_size
                 ? centre + (i < 2 ? -0.5 : 0.5) * std::exp(move(axis + 2)) * side
                 : prior[i] + move(i) * (op.coding == BoxCoding::corner_size ? side : 1);
  }
  return box;
}

void keep_best(std::vector<Detection>& detections, int64_t limit) {
  std::stable_sort(detections.begin(), detections.end(),
                   [](const Detection& a, const Detection& b) { return a.score > b.score; });
  detections.resize(std::min(std::ssize(detections), limit));
}

void run_detection_output(const DetectionOutput& op, const Call& call) {
  const Array offsets = call.read(0);
  const Array scores = call.read(1);
  const Array priors = call.read(2);
  const int64_t count = offsets.shape[1];
  Array rows(call.output_shape(0));
  Array counts(call.output_shape(1));
  Array indices(Shape{offsets.shape[0], op.capacity});
  for (int64_t image = 0; image < offsets.shape[0]; ++image) {
    std::vector<Detection> kept;
    for (int64_t label = 0; label < scores.shape[2]; ++label) {
      std::vector<Detection> candidates;
      for (int64_t i = 0; i < count && label != op.background_class; ++i) {
        const double score = scores[{image, i, label}];
        if (score > op.score_threshold) {
          candidates.push_back(
              {label, i, score,
               decode(
                   op,
                   &offsets.values[offsets.position(
                       offsets.shape.size() == 3 ? Dims{image, i, 0} : Dims{image, i, label, 0})],
                   &priors.values[i * 4], &priors.values[(count + i) * 4])});
        }
      }
      keep_best(candidates, op.top_k > 0 ? op.top_k : count);
      const int64_t limit = std::ssize(kept) + (op.class_capacity > 0 ? op.class_capacity : count);
      float threshold = op.iou_threshold;
      for (const Detection& candidate : candidates) {
        if (std::ssize(kept) == limit) break;
        const auto hides = [&](const Detection& other) {
          return other.label == label &&
                 intersection_over_union(other.box, candidate.box) > threshold;
        };
        if (std::any_of(kept.begin(), kept.end(), hides)) continue;
        kept.push_back(candidate);
        if (threshold > 0.5f) threshold *= op.eta;
      }
    }
    keep_best(kept, op.capacity);
    counts.values[image] = static_cast<double>(kept.size());
    for (int64_t i = 0; i < std::ssize(kept); ++i) {
      double* row = &rows[{image, i, 0}];
      row[0] = static_cast<double>(kept[i].label);
      row[1] = kept[i].score;
      std::copy(kept[i].box.begin(), kept[i].box.end(), row + 2);
      indices[{image, i}] = static_cast<double>(kept[i].prior);
    }
  }
  call.write(rows, 0);
  call.write(counts, 1);
  if (op.indices) call.write(indices, 2);
}

}  // namespace

Implementations detection_references() {
  return {meaning<DetectionOutput, run_detection_output>()};
}

}  // namespace foveal::reference
