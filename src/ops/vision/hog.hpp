#pragma once

// The two steps of HogDetect that follow HogBlocks.

#include "ops/vision/image.hpp"

namespace foveal::ops {

// Inputs: HogBlocks' output; a model's weights as [blocks down, blocks across, length]; its bias.
// The output is each window's score, as f32 [windows down, windows across].
struct ScoreWindows {
  static constexpr std::string_view name = "vision.score_windows";
  // In blocks.
  Size2D stride;

  FOVEAL_OPTIONS(stride)
};

// Inputs: maps of scores. Outputs: as HogDetect's.
struct CollectWindows {
  static constexpr std::string_view name = "vision.collect_windows";

  struct Map {
    int model;
    // In the pixels of the whole image, as height and width.
    std::array<double, 2> window;
    std::array<double, 2> stride;

    FOVEAL_OPTIONS(model, window, stride)
  };

  std::vector<Map> maps;
  float threshold;
  float iou_threshold;
  float min_distance;
  int64_t capacity;

  FOVEAL_OPTIONS(maps, threshold, iou_threshold, min_distance, capacity)
};

}  // namespace foveal::ops
