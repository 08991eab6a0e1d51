#pragma once

// The parts of two-stage detectors. Boxes are x1, y1, x2, y2 in pixels unless it says otherwise.

#include <array>

#include "foveal/ops/elementwise.hpp"
#include "foveal/ops/selection.hpp"

namespace foveal {

/// Repeats some boxes at every cell of a map. Input: [A, 4]. The output is [height × width × A, 4].
struct Anchors {
  static constexpr std::string_view name = "anchors";
  Size2D map_size = {};
  /// Cells per pixel.
  float spatial_scale = 1;

  FOVEAL_OPTIONS(map_size, spatial_scale)
};

/// Moves and resizes boxes, as R-CNNs do. Inputs: boxes [n, 4], or [n, 5] with a batch index first;
/// and deltas [n, 4 × classes] of x, y, log width and log height. The output is shaped like the
/// deltas, and has the boxes' type.
struct BoxTransform {
  static constexpr std::string_view name = "box_transform";
  /// The results are held within this. 0 means no limit.
  Size2D image_size = {};
  /// What divides the deltas.
  std::array<float, 4> weights = {1, 1, 1, 1};
  /// The largest log of a size's change.
  float max_log_size = 4.135166556742356f;
  /// As in Nms.
  bool plus_one = false;
  /// Divides the boxes and the image's size first, and with `restore_scale` multiplies the results.
  float scale = 1;
  bool restore_scale = false;

  FOVEAL_OPTIONS(image_size, weights, max_log_size, plus_one, scale, restore_scale)
};

/// A region proposal network's last step: the best anchors, transformed and then suppressed.
///
/// Inputs: scores [N, A, H, W] and deltas [N, 4A, H, W], or their NHWC forms; and one cell's
/// anchors [A, 4]. Outputs, with zeros after the rows in use: f32 [rows, 5], as RoiAlign takes
/// them; their f32 scores [rows]; and i64 [1], the number of rows in use.
struct Proposals {
  static constexpr std::string_view name = "proposals";
  Size2D image_size = {};
  float spatial_scale = 1.0f / 16;
  /// For each image, before suppression and after it.
  int64_t candidates = 6000;
  int64_t capacity = 300;
  float iou_threshold = 0.7f;
  float min_size = 0;
  bool plus_one = false;
  Layout layout = Layout::nchw;

  FOVEAL_OPTIONS(image_size, spatial_scale, candidates, capacity, iou_threshold, min_size, plus_one,
                 layout)
};

/// Cuts boxes, rounded to whole cells, into bins, and takes each bin's maximum. An empty bin gives
/// 0. Inputs and output are as for RoiAlign. The boxes may also be u16.
struct RoiPool {
  static constexpr std::string_view name = "roi_pool";
  Size2D output_size = {7, 7};
  float spatial_scale = 1;
  Layout layout = Layout::nchw;

  FOVEAL_OPTIONS(output_size, spatial_scale, layout)
};

/// Resamples boxes to one size, with their corners aligned, as TensorFlow's crop_and_resize does.
///
/// Inputs: images [N, H, W, C] of any number type; float boxes [K, 4] of y1, x1, y2, x2, in
/// fractions of the image; and i32 or i64 [K], each box's image. The output is f32 [K, height,
/// width, C].
struct CropResize {
  static constexpr std::string_view name = "crop_resize";
  Size2D output_size = {};
  /// Otherwise bilinear.
  bool nearest = false;
  float outside_value = 0;

  FOVEAL_OPTIONS(output_size, nearest, outside_value)
};

/// Activates a YOLO head, but for its widths and heights. Input: [N, anchors × (5 + classes), H,
/// W].
struct Yolo {
  static constexpr std::string_view name = "yolo";
  int64_t classes = 80;
  Activation activation = {UnaryKind::sigmoid};
  Layout layout = Layout::nchw;

  FOVEAL_OPTIONS(classes, activation, layout)
};

inline Tensor anchors(const Tensor& boxes, const Anchors& options, const Device& device = {}) {
  return compute(options, {boxes}, device)[0];
}

inline Tensor box_transform(const Tensor& boxes, const Tensor& deltas,
                            const BoxTransform& options = {}, const Device& device = {}) {
  return compute(options, {boxes, deltas}, device)[0];
}

struct ScoredRois {
  Tensor rois;
  Tensor scores;
};

/// Returns only the rows in use.
inline ScoredRois proposals(const Tensor& scores, const Tensor& deltas, const Tensor& anchors,
                            const Proposals& options, const Device& device = {}) {
  const std::vector<Tensor> outputs =
      rows_in_use(compute(options, {scores, deltas, anchors}, device));
  return {outputs[0], outputs[1]};
}

inline Tensor roi_pool(const Tensor& x, const Tensor& rois, const RoiPool& options = {},
                       const Device& device = {}) {
  return compute(options, {x, rois}, device)[0];
}

inline Tensor crop_resize(const Tensor& images, const Tensor& boxes, const Tensor& indices,
                          const CropResize& options, const Device& device = {}) {
  return compute(options, {images, boxes, indices}, device)[0];
}

inline Tensor yolo(const Tensor& x, const Yolo& options = {}, const Device& device = {}) {
  return compute(options, {x}, device)[0];
}

}  // namespace foveal
