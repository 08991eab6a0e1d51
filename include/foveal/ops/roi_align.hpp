#pragma once

#include "foveal/operator.hpp"

namespace foveal {

enum class RoiConvention {
  /// Subtracts ½ after scaling: torchvision's `aligned=True`, ONNX's `half_pixel`.
  half_pixel,
  /// No shift, and sides of at least 1: `aligned=False`, ONNX's `output_half_pixel`.
  legacy,
  /// Compute Library's: as legacy, but each bin is first clamped to the map.
  clamped_bins,
};

enum class RoiMode {
  average,
  /// ONNX's: the largest of the four weighted neighbours of any sample.
  max,
};

/// Cuts boxes into bins, and samples each bin bilinearly.
///
/// Inputs: the map, 4-D, in f32, f16, bf16 or q8; and boxes [K, 5] of batch index, x1, y1, x2, y2.
/// Boxes are f32, or of the map's float type, or for q8 maps u16 at scale 1/8 with a plain index.
/// The output is [K, C, height, width] or [K, height, width, C].
struct RoiAlign {
  static constexpr std::string_view name = "roi_align";
  Size2D output_size = {7, 7};
  float spatial_scale = 1;
  /// Samples per bin and axis, up to 1024. 0 takes the bin's size, rounded up.
  int sampling_ratio = 0;
  RoiConvention convention = RoiConvention::half_pixel;
  Layout layout = Layout::nchw;
  RoiMode mode = RoiMode::average;
  /// For q8. The default is the input's.
  Quantization output_quantization = {};

  FOVEAL_OPTIONS(output_size, spatial_scale, sampling_ratio, convention, layout, mode,
                 output_quantization)
};

inline Tensor roi_align(const Tensor& x, const Tensor& rois, const RoiAlign& options = {},
                        const Device& device = {}) {
  return compute(options, {x, rois}, device)[0];
}

}  // namespace foveal
