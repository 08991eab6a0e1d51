#pragma once

#include <cmath>

#include "foveal/operator.hpp"

namespace foveal {

/// The k largest or smallest elements along an axis, in order. Ties go to the lower index, and NaN
/// counts as the largest. Input: x, of any number type. Outputs: the values, and their i64 indices.
struct TopK {
  static constexpr std::string_view name = "top_k";
  int64_t k = 1;
  int axis = -1;
  bool largest = true;

  FOVEAL_OPTIONS(k, axis, largest)
};

/// Whether fewer than k classes of each row score above its target. Inputs: scores [N, classes],
/// and i32 or i64 targets [N]. The output is bool [N].
struct InTopK {
  static constexpr std::string_view name = "in_top_k";
  int64_t k = 1;

  FOVEAL_OPTIONS(k)
};

/// Where x is not 0. Outputs: i64 [elements, rank], with indices in row order and then zeros; and
/// i64 [1], the number of rows in use.
struct NonZero {
  static constexpr std::string_view name = "nonzero";
};

enum class Suppression {
  /// A box goes when its IoU with a better one is above the threshold.
  hard,
  /// Above the threshold, its score is multiplied by 1 − IoU instead.
  linear,
  /// Its score is multiplied by exp(−IoU² / sigma), whatever the threshold.
  gaussian,
};

/// Non-maximum suppression. Ties go to the lower index.
///
/// Inputs, float or quantized: boxes [n, 4] as two opposite corners, and scores [n]; or boxes
/// [images, n, 4] or [images, classes, n, 4], and scores [images, classes, n]. With the first form,
/// optional integer labels [n] confine suppression to boxes of the same label.
///
/// Outputs, each with zeros after the kept boxes: i64 indices, [rows] or [rows, 3] of image, class
/// and box; their f32 scores [rows]; and i64 [1], the number of rows in use. The rows go by image,
/// then by class, then by falling score.
struct Nms {
  static constexpr std::string_view name = "nms";
  float iou_threshold = 0.5f;
  /// A box's score must be, and stay, above this.
  float score_threshold = -HUGE_VALF;
  /// The most boxes of each class and of each image, of which the best stay. 0 means all.
  int64_t class_capacity = 0;
  int64_t capacity = 0;
  Suppression kind = Suppression::hard;
  float sigma = 0.5f;
  /// A box includes its last pixel, so that its width is x2 − x1 + 1.
  bool plus_one = false;
  /// A box with a shorter side is dropped.
  float min_size = 0;
  /// Each kept box multiplies the threshold by this, while that is above 0.5.
  float eta = 1;

  FOVEAL_OPTIONS(iou_threshold, score_threshold, class_capacity, capacity, kind, sigma, plus_one,
                 min_size, eta)
};

struct Ranked {
  Tensor values;
  Tensor indices;
};

inline Ranked top_k(const Tensor& x, const TopK& options, const Device& device = {}) {
  const std::vector<Tensor> outputs = compute(options, {x}, device);
  return {outputs[0], outputs[1]};
}

inline Tensor in_top_k(const Tensor& scores, const Tensor& targets, const InTopK& options,
                       const Device& device = {}) {
  return compute(options, {scores, targets}, device)[0];
}

/// Cuts outputs down to the number of rows that the last one holds, and drops that one.
inline std::vector<Tensor> rows_in_use(std::vector<Tensor> outputs) {
  const int64_t count = outputs.back().to_host().to_vector<int64_t>()[0];
  outputs.pop_back();
  for (Tensor& output : outputs) output = output.sliced(0, 0, count);
  return outputs;
}

/// Returns only the rows in use.
inline Tensor nonzero(const Tensor& x, const Device& device = {}) {
  return rows_in_use(compute(NonZero{}, {x}, device))[0];
}

/// Returns the scores and indices of the kept boxes alone.
inline Ranked nms(const Tensor& boxes, const Tensor& scores, const Nms& options = {},
                  const Tensor& labels = {}, const Device& device = {}) {
  const std::vector<Tensor> outputs =
      rows_in_use(compute(options, {boxes, scores, labels}, device));
  return {outputs[1], outputs[0]};
}

}  // namespace foveal
