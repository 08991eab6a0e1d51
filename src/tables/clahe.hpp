#pragma once

#include "foveal/vision/statistics.hpp"
#include "ops/vision/image.hpp"

namespace foveal {

// As in OpenCV, both sides grow unless both divide.
inline Size2D clahe_tile(const vision::Clahe& op, const ops::ImageShape& image) {
  const int64_t extra =
      image.height % op.tiles.height == 0 && image.width % op.tiles.width == 0 ? 0 : 1;
  return {image.height / op.tiles.height + extra, image.width / op.tiles.width + extra};
}

// The most that a bin may hold.
inline int64_t clahe_limit(const vision::Clahe& op, Size2D tile) {
  const auto area = static_cast<double>(tile.height * tile.width);
  return op.clip_limit > 0 ? std::max<int64_t>(static_cast<int64_t>(op.clip_limit * area / 256), 1)
                           : INT64_MAX;
}

}  // namespace foveal
