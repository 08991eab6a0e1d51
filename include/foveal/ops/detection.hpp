#pragma once

#include <array>

#include "foveal/operator.hpp"

namespace foveal {

/// What an offset moves: the centre, in units of the prior's size, and the log of the size; each
/// corner; or each corner, in units of the prior's size.
enum class BoxCoding { center_size, corner, corner_size };

/// Decodes SSD's offsets against its priors, and suppresses overlaps class by class.
///
/// Inputs, all f32: offsets [N, priors, 4] or [N, priors, classes, 4]; scores [N, priors, classes];
/// PriorBox's output. Outputs: f32 [N, capacity, 6], with rows of class, score, xmin, ymin, xmax,
/// ymax by falling score and then zeros; and i64 [N], the number of rows in use. Ties go to the
/// lower class, then to the lower prior.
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
  /// Detections per class after suppression. 0 means all.
  int64_t class_capacity = 0;
  /// Adds an output, i64 [N, capacity]: the prior of each row, and then zeros.
  bool indices = false;
  BoxCoding coding = BoxCoding::center_size;
  /// Whether the offsets have been multiplied by the priors' variances already.
  bool variances_applied = false;
  /// As in Nms.
  float eta = 1;

  FOVEAL_OPTIONS(score_threshold, iou_threshold, background_class, top_k, capacity, class_capacity,
                 indices, coding, variances_applied, eta)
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

/// The last step of TFLite's SSD models: decodes boxes and suppresses overlaps.
///
/// Inputs, float or 8-bit quantized: offsets [1, anchors, 4 or more] and anchors [anchors, 4], both
/// as y, x, height, width; scores [1, anchors, classes], with or without a background class first.
/// Outputs, f32, by falling score and then zeros: boxes [1, rows, 4] as ymin, xmin, ymax, xmax;
/// classes [1, rows]; scores [1, rows]; and [1], the number of boxes found.
struct DetectionPostProcess {
  static constexpr std::string_view name = "detection_post_process";
  int64_t classes = 1;
  /// The most boxes.
  int64_t capacity = 10;
  /// A candidate's score must be at least this.
  float score_threshold = 0;
  float iou_threshold = 0.6f;
  /// What divides the offsets.
  std::array<float, 4> scales = {10, 10, 5, 5};
  /// Suppresses class by class. Otherwise each box competes once, with its best score.
  bool per_class = false;
  /// With `per_class`: the most boxes of one class.
  int64_t class_capacity = 100;
  /// Without `per_class`: each box gets a row for each of this many of its best classes.
  int64_t classes_per_box = 1;

  FOVEAL_OPTIONS(classes, capacity, score_threshold, iou_threshold, scales, per_class,
                 class_capacity, classes_per_box)
};

/// Returns boxes, classes, scores and their number.
inline std::vector<Tensor> detection_post_process(const Tensor& offsets, const Tensor& scores,
                                                  const Tensor& anchors,
                                                  const DetectionPostProcess& options,
                                                  const Device& device = {}) {
  return compute(options, {offsets, scores, anchors}, device);
}

}  // namespace foveal
