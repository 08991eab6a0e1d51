#include <cmath>

#include "cpu/engines/convolution_setup.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/boxes.hpp"
#include "foveal/ops/regions.hpp"
#include "ops/roi_align.hpp"

namespace foveal::cpu {

namespace {

class RoiPoolKernel final : public Kernel {
 public:
  explicit RoiPoolKernel(Request& request)
      : op_(request.options<RoiPool>()),
        kernels_(kernels_for<BoxKernels>(request)),
        sizes_(ops::as_nchw(request.inputs[0], op_.layout).shape),
        x_(want_channels_last(request.inputs[0], op_.layout)),
        out_(want_channels_last(request.outputs[0], op_.layout)),
        rois_(request.inputs[1]) {}

  void run(const RunContext& context) const override {
    const auto roi_at = [&](int64_t row) {
      return ops::read_roi(rois_, context.input(1), row, x_.batch, op_.spatial_scale);
    };
    for (int64_t row = 0; row < out_.batch; ++row) roi_at(row);
    const auto [height, width] = op_.output_size;
    parallel_for(context.executor, out_.batch,
                 static_cast<double>(height * width * (10 + x_.channels)),
                 [&](Window rows, int /*worker*/) {
                   for (int64_t row = rows.begin; row < rows.end; ++row) {
                     pool(context, roi_at(row), context.output<float>() + row * out_.batch_stride);
                   }
                 });
  }

 private:
  static Window cells_of(float from, float to, int64_t bin, int64_t bins, int64_t side) {
    const float first = std::round(from);
    const float size = std::max(std::round(to) - first + 1, 1.0f) / static_cast<float>(bins);
    const auto cell = [&](float offset) {
      return static_cast<int64_t>(std::clamp(first + offset, 0.0f, static_cast<float>(side)));
    };
    return {cell(std::floor(size * static_cast<float>(bin))),
            cell(std::ceil(size * static_cast<float>(bin + 1)))};
  }

  void pool(const RunContext& context, const ops::Roi& roi, float* out) const {
    const auto [height, width] = op_.output_size;
    for (int64_t y = 0; y < height; ++y) {
      const Window rows = cells_of(roi.corners[1], roi.corners[3], y, height, sizes_[2]);
      for (int64_t x = 0; x < width; ++x) {
        const Window columns = cells_of(roi.corners[0], roi.corners[2], x, width, sizes_[3]);
        float* bin = out + y * out_.stride[1] + x * out_.stride[2];
        if (rows.size() == 0 || columns.size() == 0) {
          std::fill_n(bin, x_.channels, 0.0f);
          continue;
        }
        kernels_.region_maximum(
            {context.input<float>(0) + roi.image * x_.batch_stride + rows.begin * x_.stride[1] +
                 columns.begin * x_.stride[2],
             rows.size(), x_.stride[1], columns.size(), x_.stride[2], x_.channels},
            bin);
      }
    }
  }

  RoiPool op_;
  const BoxKernels& kernels_;
  Shape sizes_;
  ops::MapView x_;
  ops::MapView out_;
  TensorInfo rois_;
};

}  // namespace

Implementations roi_pool_implementations() { return {implement<RoiPool, RoiPoolKernel>("simd")}; }

}  // namespace foveal::cpu
