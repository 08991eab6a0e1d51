#pragma once

#include "foveal/operator.hpp"

namespace foveal {

/// Decodes SSD's centre-size offsets against its priors, and suppresses overlaps class by class.
///
/// Inputs, all f32: offsets [N, priors, 4]; scores [N, priors, classes]; PriorBox's output.
/// Outputs: f32 [N, capacity, 6], with rows of class, score, xmin, ymin, xmax, ymax by falling
/// score and then zeros; and i64 [N], the number of rows in use. Ties go to the lower class, then
/// to the lower prior.
struct DetectionOutput {
  static constexpr std::string_view name = "detection_output";
  /// A candidate's score must be above this.
  float score_threshold = 0.5f;
  /// A box goes when its IoU with a better one is above this.
  float iou_threshold = 0.45f;
  /// −1 if there is none.
  int background_class = 0;
  /// Candidates per class before suppression. 0 means all.
  int64_t top_k = 0;
  int64_t capacity = 200;
};

struct Detections {
  Tensor rows;
  Tensor counts;
};

inline Detections detection_output(const Tensor& offsets, const Tensor& scores,
                                   const Tensor& priors, const DetectionOutput& options = {},
                                   const Device& device = {}) {
  const std::vector<Tensor> outputs = compute(options, {offsets, scores, priors}, device);
  return {outputs[0], outputs[1]};
}

}  // namespace foveal
