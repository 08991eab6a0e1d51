// Means and extremes of rectangles. Their time hardly grows with the window.

#include <cstring>

#include "cpu/engines/window_folds.hpp"
#include "cpu/kernels/casts.hpp"
#include "cpu/vision/rank_setup.hpp"
#include "cpu/vision/separable.hpp"

namespace foveal::cpu {

namespace {

// Down, and then across.
class BoxFoldKernel : public RowKernel {
 public:
  void compute(const Band& band) const final {
    const auto row = [&](int64_t y) { return rows_.row(band.inputs[0], y - window_.height / 2); };
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      std::byte* line = line_.at(band);
      down_.apply(band.context, band.worker, row, y, band.rows, line, image_.row_size());
      across_.apply(band.context, band.worker, line_.pad(line), band.outputs[0].at(y),
                    image_.row_size(), 1 / static_cast<float>(window_.height * window_.width));
    }
  }

 protected:
  BoxFoldKernel(Request& request, FoldKind kind, Size2D window, Edges edges)
      : RowKernel(request, 0.04 * size_of(request.inputs[0].type), window.height / 2),
        image_(request.inputs[0]),
        window_(window),
        setup_{isa(), workers(), kind, request.inputs[0].type},
        rows_(*this, image_, setup_.type, RowWindow::offsets_of(window.height), edges),
        line_(*this, 1, image_.width, image_.channels, setup_.type, window.width,
              kind == FoldKind::sum ? edges.summed(setup_.type, static_cast<double>(window.height))
                                    : edges),
        down_(*this, setup_, window.height, image_.row_size(), image_.height),
        across_(*this, setup_, window.width, image_.channels, image_.row_size()) {}

 private:
  ImageShape image_;
  Size2D window_;
  FoldSetup setup_;
  RowWindow rows_;
  Lines line_;
  FoldDown down_;
  FoldAcross across_;
};

class FloatBoxKernel final : public BoxFoldKernel {
 public:
  explicit FloatBoxKernel(Request& request)
      : FloatBoxKernel(request, request.options<vision::BoxBlur>()) {}

  static bool accepts(const Request& request) { return request.inputs[0].type == DataType::f32; }

 private:
  FloatBoxKernel(Request& request, const vision::BoxBlur& op)
      : BoxFoldKernel(request, FoldKind::sum, op.size, {op.border, op.border_value}) {}
};

class BoxExtremeKernel final : public BoxFoldKernel {
 public:
  explicit BoxExtremeKernel(Request& request) : BoxExtremeKernel(request, RankSetup(request)) {}

  static bool accepts(const Request& request) {
    const RankSetup setup(request);
    return setup.kind != vision::RankKind::median && setup.is_box();
  }

 private:
  BoxExtremeKernel(Request& request, const RankSetup& setup)
      : BoxFoldKernel(request, setup.fold_kind(), setup.mask.size, setup.edges) {}
};

// Each column's sum slides down. The window's sums have 16 bits, 32 or, in f64, 53, as they need.
class IntegerBoxKernel final : public RowKernel {
 public:
  explicit IntegerBoxKernel(Request& request)
      : IntegerBoxKernel(request, request.options<vision::BoxBlur>()) {}

  void compute(const Band& band) const override {
    const int64_t size = image_.row_size();
    std::memset(columns_.at(band), 0, image_.width * columns_.pixel_bytes());
    const auto row = [&](int64_t y) { return rows_.row(band.inputs[0], y - window_.height / 2); };
    for (int64_t y = band.rows.begin - window_.height + 1; y < band.rows.end; ++y) {
      const void* entering = row(y + window_.height - 1);
      const void* leaving = y > band.rows.begin ? row(y - 1) : nullptr;
      slide_(entering, leaving, columns_.at(band), size);
      if (y >= band.rows.begin) average_across(band, band.outputs[0].at(y));
    }
  }

 private:
  static constexpr int64_t max_word_taps = 31;

  IntegerBoxKernel(Request& request, const vision::BoxBlur& op)
      : RowKernel(request, 0.1, op.size.height / 2),
        kernels_(kernels_for<LinearKernels>(request)),
        image_(request.inputs[0]),
        type_(request.inputs[0].type),
        window_(op.size),
        area_(window_.height * window_.width),
        in_words_(type_ == DataType::u8 && window_.width <= max_word_taps ? exact_mean(area_)
                                                                          : std::nullopt),
        sum_type_(area_ << 8 * size_of(type_) > INT32_MAX ? DataType::f64 : DataType::i32),
        slide_(kernels_.slide(type_, in_words_ ? DataType::u16 : DataType::i32)),
        rows_(*this, image_, type_, RowWindow::offsets_of(window_.height),
              {op.border, op.border_value}),
        columns_(
            *this, 1, image_.width, image_.channels, in_words_ ? DataType::u16 : DataType::i32,
            window_.width,
            Edges(op.border, op.border_value).summed(type_, static_cast<double>(window_.height))),
        wide_(reserve<double>(sum_type_ == DataType::f64 ? padded_size() : 0, workers())),
        across_(*this, {isa(), workers(), FoldKind::sum, sum_type_}, in_words_ ? 1 : window_.width,
                image_.channels, image_.row_size()) {}

  int64_t padded_size() const { return (image_.width + window_.width - 1) * image_.channels; }

  void average_across(const Band& band, void* out) const {
    const std::byte* line = columns_.pad(columns_.at(band));
    if (in_words_) {
      std::array<const void*, max_word_taps> shifted;
      for (int64_t i = 0; i < window_.width; ++i) shifted[i] = line + i * columns_.pixel_bytes();
      return kernels_.sum_words({shifted.data(), nullptr, window_.width}, WordProduct::ones,
                                *in_words_, out, image_.row_size());
    }
    const void* sums = line;
    if (sum_type_ == DataType::f64) {
      sums = band.own(wide_);
      kernels_for<CastKernels>(isa()).between(DataType::i32, sum_type_)(line, band.own(wide_),
                                                                        padded_size(), {});
    }
    const FoldAcross::Parts parts =
        across_.parts(band.context, band.worker, sums, image_.row_size());
    kernels_.mean(parts.rows.data(), parts.count, sum_type_, static_cast<int32_t>(area_), type_,
                  out, image_.row_size());
  }

  const LinearKernels& kernels_;
  ImageShape image_;
  DataType type_;
  Size2D window_;
  int64_t area_;
  std::optional<WordFinish> in_words_;
  DataType sum_type_;
  LinearKernels::Slide slide_;
  RowWindow rows_;
  Lines columns_;
  Scratch<double> wide_;
  FoldAcross across_;
};

}  // namespace

Implementations box_filter_implementations() {
  return {implement<vision::BoxBlur, FloatBoxKernel>("separable", FloatBoxKernel::accepts),
          implement<vision::BoxBlur, IntegerBoxKernel>("running sums"),
          implement<vision::RankFilter, BoxExtremeKernel>("separable", BoxExtremeKernel::accepts)};
}

}  // namespace foveal::cpu
