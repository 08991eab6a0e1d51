#include <cstring>

#include "cpu/kernels/vision/color.hpp"
#include "cpu/vision/resampler.hpp"

namespace foveal::cpu {

namespace {

class HalveImageKernel final : public RowKernel {
 public:
  explicit HalveImageKernel(Request& request)
      : RowKernel(request, 0.1 * size_of(request.inputs[0].type)),
        image_(request.inputs[0]),
        type_(request.inputs[0].type),
        line_(*this, 1, image_.width, image_.channels, type_) {}

  static bool accepts(const Request& request) {
    return halves_image(request.options<vision::Resize>(), request.inputs[0]);
  }

  Window needs(size_t /*input*/, Window rows) const override {
    return {2 * rows.begin, 2 * rows.end};
  }

  void compute(const Band& band) const override {
    const auto halve_bytes = kernels_for<ColorKernels>(isa()).halve;
    const auto means = kernels_for<LinearKernels>(isa()).mean_of_squares;
    const auto keep_even = channel_moves(isa(), type_, image_.channels).keep_even;
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const auto* upper = band.inputs[0].at<uint8_t>(2 * y);
      const auto* lower = band.inputs[0].at<uint8_t>(2 * y + 1);
      auto* out = band.outputs[0].at<uint8_t>(y);
      if (line_.pixel_bytes() == 1) {
        halve_bytes(upper, lower, out, image_.width / 2);
        continue;
      }
      means(type_, upper, lower, image_.channels, line_.at(band),
            image_.row_size() - image_.channels);
      keep_even(line_.at(band), out, image_.width / 2);
    }
  }

 private:
  ImageShape image_;
  DataType type_;
  Lines line_;
};

class NearestImageKernel final : public RowKernel {
 public:
  explicit NearestImageKernel(Request& request)
      : NearestImageKernel(request, request.options<vision::Resize>(),
                           ImageShape(request.inputs[0])) {}

  static bool accepts(const Request& request) {
    return request.options<vision::Resize>().interpolation == vision::Interpolation::nearest;
  }

  Window needs(size_t /*input*/, Window rows) const override {
    return {sources_[rows.begin], sources_[rows.end - 1] + 1};
  }

  void compute(const Band& band) const override {
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      if (y > band.rows.begin && sources_[y] == sources_[y - 1]) {
        std::memcpy(band.outputs[0].at(y), band.outputs[0].at(y - 1), row_bytes_);
      } else {
        picker_.apply(band.inputs[0](sources_[y]), band.outputs[0].at(y));
      }
    }
  }

 private:
  NearestImageKernel(Request& request, const vision::Resize& op, const ImageShape& image)
      : RowKernel(request, 0.08 * size_of(request.inputs[0].type)),
        row_bytes_(op.size.width * image.channels * size_of(request.inputs[0].type)),
        sources_(AxisTaps(op, image.height, op.size.height).first),
        picker_(isa(), image.width, row_bytes_ / op.size.width,
                AxisTaps(op, image.width, op.size.width).first) {}

  int64_t row_bytes_;
  std::vector<int32_t> sources_;
  PixelPicker picker_;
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
          implement<vision::Resize, NearestImageKernel>("shuffles", NearestImageKernel::accepts),
          implement<vision::Resize, ResizeImageKernel>("separable")};
}

}  // namespace foveal::cpu
