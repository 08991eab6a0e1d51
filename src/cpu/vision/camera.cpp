#include "foveal/vision/camera.hpp"

#include "cpu/kernels/vision/camera.hpp"
#include "cpu/vision/rows.hpp"

namespace foveal::cpu {

namespace {

class UndistortionMapsKernel final : public RowKernel {
 public:
  explicit UndistortionMapsKernel(Request& request)
      : RowKernel(request, 0.4),
        kernels_(kernels_for<CameraKernels>(request)),
        lens_(lens_table(request.options<vision::UndistortionMaps>().camera)),
        width_(request.outputs[0].shape[1]) {}

  void compute(const Band& band) const override {
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      kernels_.map_row(lens_, static_cast<float>(y), band.outputs[0].at<float>(y),
                       band.outputs[1].at<float>(y), width_);
    }
  }

 private:
  const CameraKernels& kernels_;
  LensTable lens_;
  int64_t width_;
};

}  // namespace

Implementations camera_implementations() {
  return {implement<vision::UndistortionMaps, UndistortionMapsKernel>("simd")};
}

}  // namespace foveal::cpu
