#include <cmath>
#include <cstring>

#include "cpu/kernels/vision/rank.hpp"
#include "cpu/vision/rank_setup.hpp"

namespace foveal::cpu {

namespace {

using vision::RankKind;

const RankFunctions& rank_functions(const Request& request) {
  return kernels_for<RankKernels>(request).of(request.inputs[0].type);
}

class RankKernel : public RowKernel, protected RankSetup {
 protected:
  RankKernel(Request& request, const RankSetup& setup, double cost)
      : RowKernel(request, cost, setup.mask.size.height / 2),
        RankSetup(setup),
        functions(rank_functions(request)) {}

  const RankFunctions& functions;
};

template <int64_t Side>
bool is_square_median(const Request& request) {
  const RankSetup setup(request);
  return setup.kind == RankKind::median && setup.is_box() && setup.mask.size.height == Side &&
         setup.mask.size.width == Side;
}

// Two rows at a time, which share half of their sorting.
class Median3Kernel final : public RankKernel {
 public:
  explicit Median3Kernel(Request& request)
      : RankKernel(request, RankSetup(request), 0.05), window_(*this, image, type, {4, 3}, edges) {}

  void compute(const Band& band) const override {
    const auto copy = [&](int64_t y, void* line) {
      std::memcpy(line, band.inputs[0](y), image.row_size() * size_of(type));
    };
    window_.forget(band);
    for (int64_t y = band.rows.begin; y < band.rows.end; y += 2) {
      const int64_t second = std::min(y + 1, band.rows.end - 1);
      const auto line = [&](int64_t row) { return window_.line(band, row, copy); };
      const std::array lines = {line(y - 1), line(y), line(y + 1), line(second + 1)};
      functions.median3(lines.data(), image.channels, band.outputs[0].at(y),
                        band.outputs[0].at(second), image.row_size());
    }
  }

 private:
  LineWindow window_;
};

class Median5Kernel final : public RankKernel {
 public:
  explicit Median5Kernel(Request& request)
      : RankKernel(request, RankSetup(request), 0.2),
        rows_(*this, image, type, RowWindow::offsets_of(5), edges),
        sorted_(*this, 5, image.width, image.channels, type, 5, edges) {}

  void compute(const Band& band) const override {
    std::array<void*, 5> lines{};
    std::array<const void*, 5> padded{};
    for (int i = 0; i < 5; ++i) lines[i] = sorted_.at(band, i);
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      functions.sort_columns(rows_.around(band, band.inputs[0], y), lines.data(), image.row_size());
      for (int i = 0; i < 5; ++i) padded[i] = sorted_.pad(lines[i]);
      functions.median5(padded.data(), image.channels, band.outputs[0].at(y), image.row_size());
    }
  }

 private:
  RowWindow rows_;
  Lines sorted_;
};

// A histogram for each column slides down, and their sum slides across. The time does not grow with
// the window.
class LargeMedianKernel final : public RankKernel {
 public:
  explicit LargeMedianKernel(Request& request)
      : RankKernel(request, RankSetup(request), 8),
        kernels_(kernels_for<RankKernels>(request)),
        window_(*this, image, type, {mask.size.height + 1, mask.size.width}, edges),
        padded_size_((image.width + mask.size.width - 1) * image.channels),
        columns_(reserve<ColumnCounts>(padded_size_, workers())) {}

  static bool accepts(const Request& request) {
    const RankSetup setup(request);
    return setup.kind == RankKind::median && setup.type == DataType::u8 && setup.is_box() &&
           setup.mask.values.size() > 255;
  }

  void compute(const Band& band) const override {
    const int64_t height = mask.size.height;
    const auto copy = [&](int64_t y, void* line) {
      std::memcpy(line, band.inputs[0](y), image.row_size());
    };
    const auto line = [&](int64_t y) {
      return static_cast<const uint8_t*>(window_.line(band, y - height / 2, copy));
    };
    window_.forget(band);
    ColumnCounts* columns = band.own(columns_);
    std::fill_n(columns, padded_size_, ColumnCounts{});
    for (int64_t y = band.rows.begin - height + 1; y < band.rows.end; ++y) {
      kernels_.slide_counts(line(y + height - 1), y > band.rows.begin ? line(y - 1) : nullptr,
                            columns, padded_size_);
      if (y < band.rows.begin) continue;
      kernels_.rank_across(columns, image.channels, mask.size.width, std::ssize(mask.values) / 2,
                           band.outputs[0].at<uint8_t>(y), image.row_size());
    }
  }

 private:
  const RankKernels& kernels_;
  LineWindow window_;
  int64_t padded_size_;
  Scratch<ColumnCounts> columns_;
};

class MaskedMedianKernel final : public RankKernel {
 public:
  explicit MaskedMedianKernel(Request& request)
      : RankKernel(request, RankSetup(request), 0.5),
        window_(*this, image, type, mask.size, edges),
        shifted_(reserve<const void*>(std::ssize(mask.values), workers())) {
    for (int64_t i = 0; i < std::ssize(mask.values); ++i) {
      if (mask.values[i] == 0) continue;
      places_.push_back(
          {i / mask.size.width, i % mask.size.width * image.channels * size_of(type)});
    }
  }

  static bool accepts(const Request& request) {
    return request.options<vision::RankFilter>().kind == RankKind::median;
  }

  void compute(const Band& band) const override {
    window_.forget(band);
    const void** shifted = band.own(shifted_);
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const void* const* lines = window_.around_copies(band, y, band.inputs[0]);
      for (size_t i = 0; i < places_.size(); ++i) {
        shifted[i] = static_cast<const std::byte*>(lines[places_[i].height]) + places_[i].width;
      }
      functions.median(shifted, std::ssize(places_), band.outputs[0].at(y), image.row_size());
    }
  }

 private:
  LineWindow window_;
  Scratch<const void*> shifted_;
  std::vector<Size2D> places_;
};

// A line holds a row, and then the extremes of its runs of 4, 16 and more pixels. A few of those
// cover each run of the mask.
class MaskedExtremeKernel final : public RankKernel {
 public:
  explicit MaskedExtremeKernel(Request& request)
      : RankKernel(request, RankSetup(request), 0.2),
        fold_(kernels_for<FoldKernels>(request).of(fold_kind(), type)),
        border_(*this, 0, image.width, image.channels, type, mask.size.width, edges),
        level_width_(round_up(image.width + mask.size.width, cache_line)) {
    for (int64_t i = 0, length = 0; i < std::ssize(mask.values);
         i += std::max<int64_t>(length, 1)) {
      const int64_t column = i % mask.size.width;
      length = 0;
      while (column + length < mask.size.width && mask.values[i + length] != 0) ++length;
      cover(i / mask.size.width, column, length);
    }
    window_.emplace(*this, ImageShape(image.height, levels_ * level_width_, image.channels), type,
                    Size2D{mask.size.height, 1}, edges);
    shifted_ = reserve<const void*>(std::ssize(places_), workers());
  }

  static bool accepts(const Request& request) { return !RankSetup(request).is_box(); }

  void compute(const Band& band) const override {
    window_->forget(band);
    const auto make = [&](int64_t y, void* line) {
      make_levels(band.inputs[0](y), static_cast<std::byte*>(line));
    };
    const void** shifted = band.own(shifted_);
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const void* const* lines = window_->around(band, y, make);
      for (size_t i = 0; i < places_.size(); ++i) {
        shifted[i] = static_cast<const std::byte*>(lines[places_[i].height]) + places_[i].width;
      }
      fold_.rows(shifted, std::ssize(places_), 1, band.outputs[0].at(y), image.row_size());
    }
  }

 private:
  void cover(int64_t row, int64_t column, int64_t length) {
    int64_t level = 0;
    int64_t run = 1;
    for (; 4 * run <= length; run *= 4) ++level;
    levels_ = std::max(levels_, level + 1);
    for (int64_t done = 0; done < length; done += run) {
      const int64_t pixel = level * level_width_ + column + std::min(done, length - run);
      places_.push_back({row, pixel * border_.pixel_bytes()});
    }
  }

  void make_levels(const void* row, std::byte* line) const {
    const int64_t pixel = border_.pixel_bytes();
    border_.pad(std::memcpy(line + mask.size.width / 2 * pixel, row, image.width * pixel));
    for (int64_t level = 1, run = 1; level < levels_; ++level, run *= 4) {
      const std::array<const void*, 4> runs = {line, line + run * pixel, line + 2 * run * pixel,
                                               line + 3 * run * pixel};
      line += level_width_ * pixel;
      fold_.rows(runs.data(), 4, 1, line,
                 (image.width + mask.size.width - 4 * run) * image.channels);
    }
  }

  const Fold& fold_;
  Lines border_;
  int64_t level_width_;
  int64_t levels_ = 1;
  std::vector<Size2D> places_;
  std::optional<LineWindow> window_;
  Scratch<const void*> shifted_;
};

class SuppressNonMaximaKernel final : public RowKernel {
 public:
  explicit SuppressNonMaximaKernel(Request& request)
      : RowKernel(request, 0.05, 1),
        functions_(rank_functions(request)),
        image_(request.inputs[0]),
        window_(*this, image_, request.inputs[0].type, {3, 3},
                edges_of(request.options<vision::SuppressNonMaxima>())) {}

  void compute(const Band& band) const override {
    window_.forget(band);
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      functions_.suppress_non_maxima(window_.around_copies(band, y, band.inputs[0]),
                                     image_.channels, band.outputs[0].at(y), image_.row_size());
    }
  }

 private:
  static Edges edges_of(const vision::SuppressNonMaxima& op) {
    return {op.border.value_or(vision::Border::constant), op.border ? op.border_value : -HUGE_VAL};
  }

  const RankFunctions& functions_;
  ImageShape image_;
  LineWindow window_;
};

}  // namespace

Implementations rank_filter_implementations() {
  return {
      implement<vision::RankFilter, Median3Kernel>("sorting network", is_square_median<3>),
      implement<vision::RankFilter, Median5Kernel>("sorting network", is_square_median<5>),
      implement<vision::RankFilter, LargeMedianKernel>("histograms", LargeMedianKernel::accepts),
      implement<vision::RankFilter, MaskedMedianKernel>("mask", MaskedMedianKernel::accepts),
      implement<vision::RankFilter, MaskedExtremeKernel>("runs", MaskedExtremeKernel::accepts),
      implement<vision::SuppressNonMaxima, SuppressNonMaximaKernel>("simd")};
}

}  // namespace foveal::cpu
