#pragma once

#include "foveal/ops/roi_align.hpp"

namespace foveal::ops {

// Scaled coordinates beyond this count as not finite, so that a box's size is finite too.
inline constexpr float max_roi_coordinate = 1e30f;

struct Roi {
  int64_t image;
  // x1, y1, x2, y2, each multiplied by the spatial scale in f32.
  std::array<float, 4> corners;
};

// Throws, naming the row, if the batch index is out of range or a coordinate is not finite.
Roi read_roi(const TensorInfo& rois, const std::byte* data, int64_t row, int64_t batch,
             float spatial_scale);

[[noreturn]] void refuse_roi_image(int64_t row, double image, int64_t batch);
[[noreturn]] void refuse_roi_coordinate(int64_t row, double coordinate);

// The same tensor with the axes N, C, H, W.
TensorInfo as_nchw(const TensorInfo& info, Layout layout);

}  // namespace foveal::ops
