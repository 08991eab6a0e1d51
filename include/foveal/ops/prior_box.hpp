#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "foveal/operator.hpp"

namespace foveal {

/// SSD's default boxes. No inputs. The output is f32 [2, cells × priors × 4]: row 0 holds xmin,
/// ymin, xmax, ymax as fractions of the image, and row 1 the four variances of each box.
///
/// For each min size a cell has the square, then the square √(min × max), then each aspect ratio.
struct PriorBox {
  static constexpr std::string_view name = "prior_box";
  Size2D map_size = {};
  Size2D image_size = {};
  std::vector<float> min_sizes = {};
  /// None, or one per min size.
  std::vector<float> max_sizes = {};
  std::vector<float> aspect_ratios = {};
  /// Whether 1/r follows each ratio r.
  bool flip = true;
  bool clip = false;
  /// Four, or one that stands for all.
  std::vector<float> variances = {0.1f, 0.1f, 0.2f, 0.2f};
  /// Pixels between cells, (y, x). None, or a 0, takes image size / map size.
  std::optional<std::pair<float, float>> steps = {};
  float offset = 0.5f;

  FOVEAL_OPTIONS(map_size, image_size, min_sizes, max_sizes, aspect_ratios, flip, clip, variances,
                 steps, offset)
};

inline Tensor prior_box(const PriorBox& options, const Device& device = {}) {
  return compute(options, {}, device)[0];
}

}  // namespace foveal
