#pragma once

// Histograms of oriented gradients, in OpenCV's order and with its weights, so that its trained
// detectors work. Each takes a u8 image. Of several channels, each pixel uses the one with the
// strongest gradient. A fourth is alpha, and is ignored.

#include "foveal/vision/image.hpp"

namespace foveal::vision {

enum class BlockNorm { l2_hysteresis, l2, l1 };

/// The defaults are those of OpenCV's people detector. Sizes are in pixels.
struct Hog {
  Size2D cell = {8, 8};
  /// A multiple of the cell.
  Size2D block = {16, 16};
  Size2D block_stride = {8, 8};
  int bins = 9;
  /// Whether the bins cover a whole turn, and not half.
  bool is_signed = false;
  /// Whether it works on the pixels' square roots.
  bool gamma = true;
  BlockNorm norm = BlockNorm::l2_hysteresis;
  /// Where l2_hysteresis clips.
  float clip = 0.2f;

  FOVEAL_OPTIONS(cell, block, block_stride, bins, is_signed, gamma, norm, clip)
};

/// The normalised histogram of every block: f32 [blocks down, blocks across, cells × bins].
struct HogBlocks {
  static constexpr std::string_view name = "vision.hog_blocks";
  Hog hog = {};

  FOVEAL_OPTIONS(hog)
};

/// The descriptor of every window: f32 [windows down, windows across, length].
struct HogDescriptor {
  static constexpr std::string_view name = "vision.hog_descriptor";
  Size2D window = {128, 64};
  /// A multiple of the block stride, which is the default.
  Size2D window_stride = {};
  Hog hog = {};

  FOVEAL_OPTIONS(window, window_stride, hog)
};

/// Slides linear classifiers over an image, at one scale or many.
///
/// Inputs: the image, and for each model a 1-D f32 tensor: a weight per entry of the descriptor,
/// and then the bias. Outputs: f32 [capacity, 6], with rows of model, score, xmin, ymin, xmax, ymax
/// in pixels, by falling score and then zeros; and an i64 scalar, how many there are in all.
struct HogDetect {
  static constexpr std::string_view name = "vision.hog_detect";
  /// One per model, or one for all.
  std::vector<Size2D> windows = {{128, 64}};
  Size2D window_stride = {};
  /// The least score.
  float threshold = 0;
  /// The most levels, each `scale_step` times smaller than the last.
  int levels = 64;
  double scale_step = 1.05;
  /// A window goes if its IoU with a better one of its model is above this,
  float iou_threshold = 0.3f;
  /// or if their centres are nearer than this.
  float min_distance = 0;
  int64_t capacity = 0;
  Hog hog = {};

  FOVEAL_OPTIONS(windows, window_stride, threshold, levels, scale_step, iou_threshold, min_distance,
                 capacity, hog)
};

inline Tensor hog_blocks(const Tensor& image, const Hog& hog = {}, const Device& device = {}) {
  return compute(HogBlocks{hog}, {image}, device)[0];
}

inline Tensor hog_descriptor(const Tensor& image, const HogDescriptor& options = {},
                             const Device& device = {}) {
  return compute(options, {image}, device)[0];
}

/// Returns the rows in use: all of them, unless the options give a capacity.
FOVEAL_API Tensor hog_detect(const Tensor& image, const std::vector<Tensor>& models,
                             const HogDetect& options = {}, const Device& device = {});

}  // namespace foveal::vision
