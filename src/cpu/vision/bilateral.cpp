#include "tables/bilateral.hpp"
#include <cstring>
#include "cpu/kernels/vision/bilateral.hpp"
#include "cpu/kernels/vision/linear.hpp"
#include "cpu/kernels/vision/pixels.hpp"
#include "cpu/vision/lines.hpp"

namespace foveal::cpu {

namespace {

// It works on a window of f32 lines for each channel.
class BilateralKernel final : public RowKernel {
 public:
  explicit BilateralKernel(Request& request)
      : BilateralKernel(request, request.options<vision::BilateralFilter>()) {}

  void compute(const Band& band) const override {
    for (const LineWindow& window : windows_) window.forget(band);
    BilateralWindow window{
        {}, disk_.radius, disk_.taps.data(), std::ssize(disk_.taps), disk_.factor};
    const Planes::Pointers results = results_.lines(band);
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      for (int64_t c = 0; c < image_.channels; ++c) {
        window.lines[c] = windows_[c].around(band, y, [&](int64_t row, void* line) {
          read_channel(band, row, c, static_cast<float*>(line));
        });
      }
      kernels_for<BilateralKernels>(isa()).smooth[image_.channels - 1](window, results.data(),
                                                                       image_.width);
      void* pixels = image_.channels == 1 ? results[0] : pixels_.at(band);
      results_.merge(results, pixels, image_.width);
      convert(DataType::f32, pixels, type_, band.outputs[0].at(y), image_.row_size());
    }
  }

 private:
  BilateralKernel(Request& request, const vision::BilateralFilter& op)
      : RowKernel(request, 0, ops::bilateral_radius(op)),
        image_(request.inputs[0]),
        type_(request.inputs[0].type),
        disk_(op),
        results_(*this, image_.width, image_.channels, DataType::f32),
        pixels_(*this, 1, image_.width, image_.channels, DataType::f32) {
    const int64_t side = 2 * disk_.radius + 1;
    const Edges edges(op.border, Edges(op.border, op.border_value).value_as(type_));
    while (std::ssize(windows_) < image_.channels) {
      windows_.emplace_back(*this, ImageShape(image_.height, image_.width, 1), DataType::f32,
                            Size2D{side, side}, edges);
    }
    set_work(image_.height, 0.15 * static_cast<double>(image_.row_size() * std::ssize(disk_.taps)));
  }

  void convert(DataType from, const void* values, DataType to, void* out, int64_t size) const {
    kernels_for<PixelKernels>(isa()).map({PixelMap::Function::scale, {1}, from, from, to},
                                         {values, values, out, {}, 1, size});
  }

  void read_channel(const Band& band, int64_t y, int64_t channel, float* line) const {
    const void* values = band.inputs[0](y);
    if (image_.channels > 1) {
      Planes::Pointers planes{};
      planes[channel] = pixels_.at(band);
      channel_moves(isa(), type_, image_.channels).split(values, planes.data(), image_.width);
      values = planes[channel];
    }
    convert(type_, values, DataType::f32, line, image_.width);
    // The last vectors read on, and subnormal leftovers there would be slow.
    std::memset(line + image_.width + disk_.radius, 0, line_slack / 4);
  }

  ImageShape image_;
  DataType type_;
  BilateralTaps disk_;
  std::vector<LineWindow> windows_;
  Planes results_;
  Lines pixels_;
};

}  // namespace

Implementations bilateral_implementations() {
  return {implement<vision::BilateralFilter, BilateralKernel>("planes")};
}

}  // namespace foveal::cpu
