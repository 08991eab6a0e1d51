#include <cmath>

#include "foveal/ops/detection.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

struct Detection {
  int64_t label;
  int64_t prior;
  double score;
  std::array<double, 4> box;
};

std::array<double, 4> decode(const double* offset, const double* prior, const double* variance) {
  std::array<double, 4> box{};
  for (int i = 0; i < 2; ++i) {
    const double side = prior[i + 2] - prior[i];
    const double centre = prior[i] + side / 2 + offset[i] * variance[i] * side;
    const double size = std::exp(offset[i + 2] * variance[i + 2]) * side;
    box[i] = centre - size / 2;
    box[i + 2] = centre + size / 2;
  }
  return box;
}

double intersection_over_union(const std::array<double, 4>& a, const std::array<double, 4>& b) {
  const double shared = std::max(std::min(a[2], b[2]) - std::max(a[0], b[0]), 0.0) *
                        std::max(std::min(a[3], b[3]) - std::max(a[1], b[1]), 0.0);
  return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared);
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
          candidates.push_back({label, i, score,
                                decode(&offsets.values[(image * count + i) * 4],
                                       &priors.values[i * 4], &priors.values[(count + i) * 4])});
        }
      }
      keep_best(candidates, op.top_k > 0 ? op.top_k : count);
      const int64_t limit = std::ssize(kept) + (op.class_capacity > 0 ? op.class_capacity : count);
      for (const Detection& candidate : candidates) {
        if (std::ssize(kept) == limit) break;
        const auto hides = [&](const Detection& other) {
          return other.label == label &&
                 intersection_over_union(other.box, candidate.box) > op.iou_threshold;
        };
        if (std::none_of(kept.begin(), kept.end(), hides)) kept.push_back(candidate);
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
