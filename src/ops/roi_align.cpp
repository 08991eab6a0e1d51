#include "ops/roi_align.hpp"

#include <cmath>

#include "core/elements.hpp"
#include "ops/checks.hpp"

namespace foveal::ops {

namespace {

void check_rois(const TensorInfo& x, const TensorInfo& rois) {
  expect(rois.rank() == 2 && rois.shape[1] == 5, "rois", "the shape [K, 5]", rois.shape);
  if (rois.type == DataType::f32) return;
  if (x.is_quantized()) {
    const bool eighths = rois.type == DataType::u16 && rois.quantization == Quantization(0.125f, 0);
    expect(eighths, "rois", "f32, or u16 at scale 0.125, zero point 0", rois);
  } else {
    expect(rois.type == x.type, "rois", "f32 or the type of x", rois);
  }
}

Outputs infer_roi_align(const RoiAlign& op, Inputs inputs) {
  const TensorInfo& x = inputs[0];
  expect_float_or_q8(x, "x");
  expect_rank(x, 4, "x");
  check_rois(x, inputs[1]);
  expect_enum(op.convention, RoiConvention::clamped_bins, "convention");
  expect_enum(op.mode, RoiMode::max, "mode");
  const auto [height, width] = op.output_size;
  expect(std::min(height, width) > 0 && std::max(height, width) <= 65536, "output_size",
         "sizes from 1 to 65536", Shape{height, width});
  expect(std::isfinite(op.spatial_scale) && op.spatial_scale > 0, "spatial_scale",
         "a finite number above 0", op.spatial_scale);
  expect(op.sampling_ratio >= 0 && op.sampling_ratio <= 1024, "sampling_ratio", "0 to 1024",
         op.sampling_ratio);
  const Shape map = as_nchw(x, op.layout).shape;
  const int64_t boxes = inputs[1].shape[0];
  expect(boxes == 0 || (map[2] > 0 && map[3] > 0), "x", "a map of at least one pixel", x);
  if (std::max(map[2], map[3]) > 1 << 22) {
    unsupported("x: expected sides of at most 2^22, got {}", x);
  }
  const Shape shape = op.layout == Layout::nchw ? Shape{boxes, map[1], height, width}
                                                : Shape{boxes, height, width, map[1]};
  return {ordered_like(
      x, {x.type, shape, output_quantization(x, op.output_quantization, x.quantization)})};
}

std::vector<Sizes> roi_align_sizes(const RoiAlign& op, const SizedNode& node) {
  const Sizes bins = {node.inputs[1][0], op.output_size.height, op.output_size.width};
  const int channel_axis = op.layout == Layout::nchw ? 1 : 3;
  return {bins.with(channel_axis, node.inputs[0][channel_axis])};
}

}  // namespace

Roi read_roi(const TensorInfo& rois, const std::byte* data, int64_t row, int64_t batch,
             float spatial_scale) {
  const auto column = [&](int i) {
    return read_real(rois,
                     data + (row * rois.strides[0] + i * rois.strides[1]) * size_of(rois.type));
  };
  const double image = column(0) / rois.quantization.scale();
  if (!(image >= 0 && image < static_cast<double>(batch) && image == std::floor(image))) {
    refuse_roi_image(row, image, batch);
  }
  Roi roi{static_cast<int64_t>(image), {}};
  for (int i = 0; i < 4; ++i) {
    roi.corners[i] = static_cast<float>(column(i + 1)) * spatial_scale;
    if (!(std::abs(roi.corners[i]) <= max_roi_coordinate)) {
      refuse_roi_coordinate(row, column(i + 1));
    }
  }
  return roi;
}

void refuse_roi_image(int64_t row, double image, int64_t batch) {
  invalid("rois: row {} has the batch index {}, but x holds {} images", row, image, batch);
}

void refuse_roi_coordinate(int64_t row, double coordinate) {
  invalid("rois: row {} has the coordinate {}, which is not finite or too large", row, coordinate);
}

TensorInfo as_nchw(const TensorInfo& info, Layout layout) {
  return layout == Layout::nchw ? info : permuted(info, {0, 3, 1, 2});
}

Definitions roi_align_ops() {
  return {{.options = described<RoiAlign>,
           .inputs = {"x", "rois"},
           .infer = typed<infer_roi_align>,
           .sizes = typed<roi_align_sizes>}};
}

}  // namespace foveal::ops
