#include <cmath>
#include <cstring>
#include <numeric>

#include "cpu/vision/separable.hpp"

namespace foveal::cpu {

namespace {

template <class Options>
SeparableTaps taps_for(const Request& request) {
  return separable_taps(request.options<Options>(), request.inputs[0].type);
}

class SeparableKernel : public RowKernel {
 public:
  SeparableKernel(Request& request, const SeparableTaps& taps, Edges edges)
      : RowKernel(request, 0.01 * static_cast<double>(taps.down.size() + taps.across.size()),
                  std::ssize(taps.down) / 2),
        filter_(*this, ImageShape(request.inputs[0]), request.inputs[0].type,
                request.outputs[0].type, taps, edges) {}

  void compute(const Band& band) const override {
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      filter_.apply(band, band.inputs[0], y, band.outputs[0].at(y));
    }
  }

 private:
  SeparableFilter filter_;
};

template <class Options>
struct SeparableKernelFor final : SeparableKernel {
  explicit SeparableKernelFor(Request& request)
      : SeparableKernel(
            request, taps_for<Options>(request),
            {request.options<Options>().border, request.options<Options>().border_value}) {}
};

class GridFilterKernel final : public RowKernel {
 public:
  explicit GridFilterKernel(Request& request)
      : GridFilterKernel(request, request.options<vision::Filter>()) {}

  void compute(const Band& band) const override {
    const auto convert = [&](int64_t y, void* line) {
      const void* row = band.inputs[0](y);
      const float one = 1;
      kernels_.sum_floats({&row, &one, 1}, type_, {}, line, image_.row_size());
      // The last vectors read on, and subnormal leftovers there would slow them a hundred times.
      const int64_t border = (size_.width - 1) / 2 * image_.channels;
      std::memset(static_cast<float*>(line) + image_.row_size() + border, 0, line_slack / 2);
    };
    window_.forget(band);
    const void** shifted = band.own(shifted_);
    int64_t y = band.rows.begin;
    for (; is_dense_ && y + 4 <= band.rows.end; y += 4) {
      for (int64_t i = 0; i < size_.height + 3; ++i) {
        shifted[i] = window_.line(band, y + i - size_.height / 2, convert);
      }
      const Rows& out = band.outputs[0];
      kernels_.filter_rows(shifted, weights_.data(), size_.height, size_.width, image_.channels,
                           finish_, {out.at(y), out.at(y + 1), out.at(y + 2), out.at(y + 3)},
                           image_.row_size());
    }
    for (; y < band.rows.end; ++y) {
      const void* const* lines = window_.around(band, y, convert);
      for (size_t i = 0; i < places_.size(); ++i) {
        shifted[i] = static_cast<const float*>(lines[places_[i].height]) + places_[i].width;
      }
      kernels_.sum_floats({shifted, weights_.data(), std::ssize(weights_)}, DataType::f32, finish_,
                          band.outputs[0].at(y), image_.row_size());
    }
  }

 private:
  GridFilterKernel(Request& request, const vision::Filter& op)
      : RowKernel(request, 0.02 * static_cast<double>(op.taps.values.size()),
                  op.taps.size.height / 2),
        kernels_(kernels_for<LinearKernels>(request)),
        image_(request.inputs[0]),
        type_(request.inputs[0].type),
        finish_(float_finish(request.outputs[0].type, op.divisor, op.offset)),
        size_(op.taps.size),
        is_dense_(size_.height >= 3 &&
                  std::count(op.taps.values.begin(), op.taps.values.end(), 0) == 0),
        window_(*this, image_, DataType::f32, op.taps.size,
                {op.border, Edges(op.border, op.border_value).value_as(type_)}, is_dense_ ? 3 : 0),
        shifted_(reserve<const void*>(std::ssize(op.taps.values) + 3, workers())) {
    for (int64_t i = 0; i < std::ssize(op.taps.values); ++i) {
      if (op.taps.values[i] == 0) continue;
      places_.push_back({i / op.taps.size.width, i % op.taps.size.width * image_.channels});
      weights_.push_back(static_cast<float>(op.taps.values[i]));
    }
  }

  const LinearKernels& kernels_;
  ImageShape image_;
  DataType type_;
  FloatFinish finish_;
  Size2D size_;
  bool is_dense_;
  LineWindow window_;
  Scratch<const void*> shifted_;
  std::vector<Size2D> places_;
  std::vector<float> weights_;
};

class GradientKernel final : public RowKernel {
 public:
  explicit GradientKernel(Request& request)
      : GradientKernel(request, request.options<vision::Gradient>()) {}

  void compute(const Band& band) const override {
    filter_.forget(band);
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      filter_.apply(band, band.inputs[0], y, band.outputs[0].at(y), band.outputs[1].at(y));
    }
  }

 private:
  GradientKernel(Request& request, const vision::Gradient& op)
      : RowKernel(request, 0.04 * op.size, std::max(op.size / 2, 1)),
        filter_(*this, ImageShape(request.inputs[0]), request.inputs[0].type,
                request.outputs[0].type, ops::gradient_taps(op.size, op.kind),
                {op.border, op.border_value}) {}

  GradientFilter filter_;
};

bool is_separable(const Request& request) {
  return !taps_for<vision::Filter>(request).down.empty();
}

}  // namespace

Implementations linear_filter_implementations() {
  return {implement<vision::GaussianBlur, SeparableKernelFor<vision::GaussianBlur>>("separable"),
          implement<vision::Filter, SeparableKernelFor<vision::Filter>>("separable", is_separable),
          implement<vision::Filter, GridFilterKernel>("grid"),
          implement<vision::Gradient, GradientKernel>("simd")};
}

}  // namespace foveal::cpu
