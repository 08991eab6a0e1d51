#include "cpu/kernels/vision/color.hpp"
#include "cpu/vision/resampler.hpp"

namespace foveal::cpu {

namespace {

class HalveImageKernel final : public RowKernel {
 public:
  explicit HalveImageKernel(Request& request)
      : RowKernel(request, 0.1),
        kernels_(kernels_for<ColorKernels>(request)),
        width_(request.outputs[0].shape[1]) {}

  static bool accepts(const Request& request) {
    return halves_bytes(request.options<vision::Resize>(), request.inputs[0]);
  }

  Window needs(size_t /*input*/, Window rows) const override {
    return {2 * rows.begin, 2 * rows.end};
  }

  void compute(const Band& band) const override {
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      kernels_.halve(band.inputs[0].at<uint8_t>(2 * y), band.inputs[0].at<uint8_t>(2 * y + 1),
                     band.outputs[0].at<uint8_t>(y), width_);
    }
  }

 private:
  const ColorKernels& kernels_;
  int64_t width_;
};

class ResizeImageKernel final : public RowKernel {
 public:
  explicit ResizeImageKernel(Request& request)
      : RowKernel(request, 0),
        type_(request.inputs[0].type),
        resampler_(*this, ImageShape(request.inputs[0]), type_, request.options<vision::Resize>()) {
    set_work(rows(), resampler_.row_cost());
  }

  Window needs(size_t /*input*/, Window rows) const override { return resampler_.needs(rows); }

  void compute(const Band& band) const override {
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      resampler_.apply(band, band.inputs[0], y, {type_}, band.outputs[0].at(y));
    }
  }

 private:
  DataType type_;
  Resampler resampler_;
};

}  // namespace

Implementations image_resize_implementations() {
  return {implement<vision::Resize, HalveImageKernel>("halve", HalveImageKernel::accepts),
          implement<vision::Resize, ResizeImageKernel>("separable")};
}

}  // namespace foveal::cpu
