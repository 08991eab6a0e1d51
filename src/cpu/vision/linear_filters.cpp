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

// Each column's sum slides down. The sums have 16 bits where the whole window's does.
class RunningBoxKernel final : public RowKernel {
 public:
  explicit RunningBoxKernel(Request& request)
      : RunningBoxKernel(request, request.options<vision::BoxBlur>()) {}

  static bool accepts(const Request& request) { return request.inputs[0].type == DataType::u8; }

  void compute(const Band& band) const override {
    const int64_t size = image_.row_size();
    std::memset(lines_.at(band), 0, image_.width * lines_.pixel_bytes());
    const auto row = [&](int64_t y) {
      return static_cast<const uint8_t*>(rows_.row(band.inputs[0], y - window_.height / 2));
    };
    for (int64_t y = band.rows.begin - window_.height + 1; y < band.rows.end; ++y) {
      const uint8_t* entering = row(y + window_.height - 1);
      const uint8_t* leaving = y > band.rows.begin ? row(y - 1) : nullptr;
      in_words_ ? kernels_.slide_words(entering, leaving, lines_.at<uint16_t>(band), size)
                : kernels_.slide_sums(entering, leaving, lines_.at<int32_t>(band), size);
      if (y >= band.rows.begin) average_across(band, band.outputs[0].at<uint8_t>(y));
    }
  }

 private:
  static constexpr int64_t max_word_taps = 31;

  RunningBoxKernel(Request& request, const vision::BoxBlur& op)
      : RowKernel(request, 0.1, op.size.height / 2),
        kernels_(kernels_for<LinearKernels>(request)),
        image_(request.inputs[0]),
        window_(op.size),
        in_words_(window_.width <= max_word_taps ? exact_mean(window_.height * window_.width)
                                                 : std::nullopt),
        rows_(*this, image_, DataType::u8, RowWindow::offsets_of(window_.height),
              {op.border, op.border_value}),
        lines_(*this, 3, image_.width, image_.channels, in_words_ ? DataType::u16 : DataType::i32,
               window_.width,
               {op.border, Edges(op.border, op.border_value).value_as(DataType::u8) *
                               static_cast<double>(window_.height)}) {}

  void average_across(const Band& band, uint8_t* out) const {
    if (in_words_) {
      std::array<const void*, max_word_taps> shifted;
      const std::byte* line = lines_.pad(lines_.at(band));
      for (int64_t i = 0; i < window_.width; ++i) shifted[i] = line + i * lines_.pixel_bytes();
      return kernels_.sum_words({shifted.data(), nullptr, window_.width}, WordProduct::ones,
                                *in_words_, out, image_.row_size());
    }
    std::copy_n(lines_.at<int32_t>(band), image_.row_size(), lines_.at<int32_t>(band, 1));
    kernels_.mean_across(reinterpret_cast<int32_t*>(lines_.pad(lines_.at(band, 1))),
                         image_.channels, window_.width,
                         static_cast<int32_t>(window_.height * window_.width),
                         lines_.at<int32_t>(band, 2), out, image_.row_size());
  }

  const LinearKernels& kernels_;
  ImageShape image_;
  Size2D window_;
  std::optional<WordFinish> in_words_;
  RowWindow rows_;
  Lines lines_;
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
    };
    window_.forget(band);
    const void** shifted = band.own(shifted_);
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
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
        window_(*this, image_, DataType::f32, op.taps.size,
                {op.border, Edges(op.border, op.border_value).value_as(type_)}),
        shifted_(reserve<const void*>(std::ssize(op.taps.values), workers())) {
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
  return {implement<vision::BoxBlur, RunningBoxKernel>("running sums", RunningBoxKernel::accepts),
          implement<vision::BoxBlur, SeparableKernelFor<vision::BoxBlur>>("separable"),
          implement<vision::GaussianBlur, SeparableKernelFor<vision::GaussianBlur>>("separable"),
          implement<vision::Filter, SeparableKernelFor<vision::Filter>>("separable", is_separable),
          implement<vision::Filter, GridFilterKernel>("grid"),
          implement<vision::Gradient, GradientKernel>("simd")};
}

}  // namespace foveal::cpu
