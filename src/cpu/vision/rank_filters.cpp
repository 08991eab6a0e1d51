#include <cmath>
#include <cstring>

#include "cpu/kernels/vision/rank.hpp"
#include "cpu/vision/lines.hpp"
#include "ops/vision/taps.hpp"

namespace foveal::cpu {

namespace {

using vision::RankKind;

const RankFunctions& rank_functions(const Request& request) {
  const auto& kernels = kernels_for<RankKernels>(request);
  return request.inputs[0].type == DataType::u8 ? kernels.of_bytes : kernels.of_floats;
}

// What the rank filters start from.
struct RankSetup {
  RankKind kind;
  ImageShape image;
  DataType type;
  vision::Grid mask;
  Edges edges;

  explicit RankSetup(const Request& request)
      : kind(request.options<vision::RankFilter>().kind),
        image(request.inputs[0]),
        type(request.inputs[0].type),
        mask(ops::mask_of(request.options<vision::RankFilter>())),
        edges(kind == RankKind::median ? vision::Border::replicate : vision::Border::constant,
              kind == RankKind::minimum ? HUGE_VAL : -HUGE_VAL) {
    const auto& op = request.options<vision::RankFilter>();
    if (op.border) edges = {*op.border, op.border_value};
  }

  bool is_box() const { return std::count(mask.values.begin(), mask.values.end(), 0) == 0; }
};

class RankKernel : public RowKernel, protected RankSetup {
 protected:
  RankKernel(Request& request, const RankSetup& setup, double cost)
      : RowKernel(request, cost, setup.mask.size.height / 2),
        RankSetup(setup),
        functions(rank_functions(request)) {}

  auto reduction() const {
    return kind == RankKind::median    ? functions.median
           : kind == RankKind::minimum ? functions.minimum
                                       : functions.maximum;
  }

  const RankFunctions& functions;
};

// Down, and then across. A wide window first doubles the run that each element stands for.
class BoxExtremeKernel final : public RankKernel {
 public:
  explicit BoxExtremeKernel(Request& request)
      : RankKernel(request, RankSetup(request), 0.05),
        rows_(*this, image, type, RowWindow::offsets_of(mask.size.height), edges),
        line_(*this, 1, image.width, image.channels, type, mask.size.width, edges) {}

  static bool accepts(const Request& request) {
    const RankSetup setup(request);
    return setup.kind != RankKind::median && setup.is_box();
  }

  void compute(const Band& band) const override {
    constexpr int64_t most_taps = 8;
    const int64_t width = mask.size.width;
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      reduction()(rows_.around(band, band.inputs[0], y), rows_.size(), line_.at(band),
                  image.row_size());
      std::byte* line = line_.pad(line_.at(band));
      int64_t run = 1;
      for (; run * most_taps < width; run *= 2) {
        const std::array<const void*, 2> pair = {line, line + run * line_.pixel_bytes()};
        reduction()(pair.data(), 2, line, (image.width + width - 2 * run) * image.channels);
      }
      std::array<const void*, most_taps> shifted{};
      const int64_t taps = ceil_div(width, run);
      for (int64_t i = 0; i < taps; ++i) {
        shifted[i] = line + std::min(i * run, width - run) * line_.pixel_bytes();
      }
      reduction()(shifted.data(), taps, band.outputs[0].at(y), image.row_size());
    }
  }

 private:
  RowWindow rows_;
  Lines line_;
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

class MaskedRankKernel final : public RankKernel {
 public:
  explicit MaskedRankKernel(Request& request)
      : RankKernel(request, RankSetup(request), 0.5),
        window_(*this, image, type, mask.size, edges),
        shifted_(reserve<const void*>(std::ssize(mask.values), workers())) {
    for (int64_t i = 0; i < std::ssize(mask.values); ++i) {
      if (mask.values[i] == 0) continue;
      places_.push_back(
          {i / mask.size.width, i % mask.size.width * image.channels * size_of(type)});
    }
  }

  void compute(const Band& band) const override {
    window_.forget(band);
    const void** shifted = band.own(shifted_);
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const void* const* lines = window_.around_copies(band, y, band.inputs[0]);
      for (size_t i = 0; i < places_.size(); ++i) {
        shifted[i] = static_cast<const std::byte*>(lines[places_[i].height]) + places_[i].width;
      }
      reduction()(shifted, std::ssize(places_), band.outputs[0].at(y), image.row_size());
    }
  }

 private:
  LineWindow window_;
  Scratch<const void*> shifted_;
  std::vector<Size2D> places_;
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
      implement<vision::RankFilter, BoxExtremeKernel>("separable", BoxExtremeKernel::accepts),
      implement<vision::RankFilter, Median3Kernel>("sorting network", is_square_median<3>),
      implement<vision::RankFilter, Median5Kernel>("sorting network", is_square_median<5>),
      implement<vision::RankFilter, LargeMedianKernel>("histograms", LargeMedianKernel::accepts),
      implement<vision::RankFilter, MaskedRankKernel>("mask"),
      implement<vision::SuppressNonMaxima, SuppressNonMaximaKernel>("simd")};
}

}  // namespace foveal::cpu
