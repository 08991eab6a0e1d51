#include "cpu/kernels/vision/statistics.hpp"

#include <cmath>
#include <cstring>

#include "cpu/vision/lines.hpp"

namespace foveal::cpu {

namespace {

// Each thread first sums the columns above its rows, in the order that one thread would.
class IntegralKernel final : public RowKernel {
 public:
  explicit IntegralKernel(Request& request)
      : RowKernel(request, 0),
        kernels_(kernels_for<StatisticsKernels>(request)),
        image_(request.inputs[0]),
        pixel_type_(request.inputs[0].type),
        type_(request.outputs[0].type),
        columns_(reserve_line<double>(image_.row_size())) {
    // More parts than this would spend more on the columns than they save.
    const int64_t parts = std::min<int64_t>({workers(), image_.height, 8});
    set_work(parts, 0.15 * static_cast<double>(ceil_div(request.inputs[0].elements(), parts)));
  }

  void compute(const Band& band) const override {
    const Window all{0, image_.height};
    const Window own{all.part(band.rows.begin, rows()).begin,
                     all.part(band.rows.end - 1, rows()).end};
    const int64_t size = image_.row_size();
    const int64_t margin = image_.channels * size_of(type_);
    double* columns = band.own(columns_);
    std::memset(columns, 0, size * sizeof(double));
    if (own.begin == 0) std::memset(band.outputs[0].at(0), 0, margin + size * size_of(type_));
    for (int64_t y = 0; y < own.end; ++y) {
      std::byte* out = y < own.begin ? nullptr : band.outputs[0].at(y + 1) + margin;
      if (out != nullptr) std::memset(out - margin, 0, margin);
      if (type_ == DataType::i32) {
        kernels_.integrate_bytes(band.inputs[0].at<uint8_t>(y), reinterpret_cast<int32_t*>(columns),
                                 image_.channels, reinterpret_cast<int32_t*>(out), size);
      } else {
        kernels_.integrate_wide(pixel_type_, band.inputs[0](y), columns, image_.channels, out,
                                size);
      }
    }
  }

 private:
  const StatisticsKernels& kernels_;
  ImageShape image_;
  DataType pixel_type_;
  DataType type_;
  Scratch<double> columns_;
};

// Exact sums for each worker.
class ByteMomentsKernel final : public RowKernel {
 public:
  explicit ByteMomentsKernel(Request& request)
      : RowKernel(request, 0),
        kernels_(kernels_for<StatisticsKernels>(request)),
        image_(request.inputs[0]),
        rows_at_once_(image_.channels == 1 ? image_.height : ceil_div(4096, image_.width)),
        planes_(*this, image_.channels == 1 ? 0 : rows_at_once_ * image_.width, image_.channels,
                DataType::u8),
        sums_(reserve<Sums>(image_.channels, workers())) {
    work_by_input_rows(request, 0.02);
  }

  static bool accepts(const Request& request) { return request.inputs[0].type == DataType::u8; }

  void begin(const RunContext& context) const override {
    for (int worker = 0; worker < workers(); ++worker) {
      std::fill_n(sums_.in(context, worker), image_.channels, Sums{});
    }
  }

  void compute(const Band& band) const override {
    for_each_run(band, rows_at_once_, [&](int64_t y, int64_t count) {
      const Planes::Pointers planes = planes_.split(band, band.inputs[0](y), count * image_.width);
      for (int64_t c = 0; c < image_.channels; ++c) {
        kernels_.sum_bytes(static_cast<const uint8_t*>(planes[c]), count * image_.width,
                           band.own(sums_)[c].of_powers);
      }
    });
  }

  void finish(const RunContext& context) const override {
    const int64_t count = image_.height * image_.width;
    for (int64_t c = 0; c < image_.channels; ++c) {
      __uint128_t plain = 0;
      __uint128_t squares = 0;
      for (int worker = 0; worker < workers(); ++worker) {
        plain += sums_.in(context, worker)[c].of_powers[0];
        squares += sums_.in(context, worker)[c].of_powers[1];
      }
      context.output<double>(0)[c] = static_cast<double>(plain) / static_cast<double>(count);
      context.output<double>(1)[c] =
          std::sqrt(static_cast<double>(squares * count - plain * plain)) /
          static_cast<double>(count);
    }
  }

 private:
  struct Sums {
    uint64_t of_powers[2];
  };

  const StatisticsKernels& kernels_;
  ImageShape image_;
  int64_t rows_at_once_;
  Planes planes_;
  Scratch<Sums> sums_;
};

// Each row has its own mean, so that a large offset costs no accuracy.
class WideMomentsKernel final : public RowKernel {
 public:
  explicit WideMomentsKernel(Request& request)
      : RowKernel(request, 0),
        kernels_(kernels_for<StatisticsKernels>(request)),
        image_(request.inputs[0]),
        type_(request.inputs[0].type),
        rows_(reserve<Row>(image_.height)) {
    work_by_input_rows(request, 0.15);
  }

  void compute(const Band& band) const override {
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      kernels_.moments(type_, band.inputs[0](y), image_.channels, image_.row_size(),
                       rows_.in(band.context)[y].moments);
    }
  }

  void finish(const RunContext& context) const override {
    const auto height = static_cast<double>(image_.height);
    for (int64_t c = 0; c < image_.channels; ++c) {
      const std::span<const Row> rows(rows_.in(context), image_.height);
      double sum = 0;
      for (const Row& row : rows) sum += row.moments[c][0];
      const double mean = context.output<double>(0)[c] = sum / height;
      double squares = 0;
      for (const Row& row : rows) {
        squares += row.moments[c][1] / static_cast<double>(image_.width) +
                   std::pow(row.moments[c][0] - mean, 2);
      }
      context.output<double>(1)[c] = std::sqrt(squares / height);
    }
  }

 private:
  struct Row {
    double moments[4][2];
  };

  const StatisticsKernels& kernels_;
  ImageShape image_;
  DataType type_;
  Scratch<Row> rows_;
};

// Only the part of a band that holds its extreme is searched for the place.
class MinMaxLocationKernel final : public RowKernel {
 public:
  explicit MinMaxLocationKernel(Request& request)
      : RowKernel(request, 0),
        kernels_(kernels_for<StatisticsKernels>(request)),
        type_(request.inputs[0].type),
        width_(request.inputs[0].shape[1]),
        best_(reserve<Best>(2, workers())) {
    work_by_input_rows(request, 0.015);
  }

  void begin(const RunContext& context) const override {
    for (int worker = 0; worker < workers(); ++worker) {
      std::fill_n(best_.in(context, worker), 2, nowhere);
    }
  }

  void compute(const Band& band) const override {
    std::array<Best, 2> best = {nowhere, nowhere};
    std::array<int64_t, 2> sizes{};
    for_each_run(band, (64 << 10) / (width_ * size_of(type_)), [&](int64_t y, int64_t count) {
      const Range range = kernels_.range(type_, band.inputs[0](y), count * width_);
      if (range.least > range.greatest) return;
      for (const int end : {0, 1}) {
        const Best here{end == 0 ? range.least : -range.greatest, y * width_};
        if (here >= best[end]) continue;
        best[end] = here;
        sizes[end] = count * width_;
      }
    });
    for (const int end : {0, 1}) {
      if (best[end] >= band.own(best_)[end]) continue;
      const int64_t y = best[end].second / width_;
      best[end].second += kernels_.find(type_, band.inputs[0](y), sizes[end],
                                        end == 0 ? best[end].first : -best[end].first);
      band.own(best_)[end] = best[end];
    }
  }

  void finish(const RunContext& context) const override {
    for (const int end : {0, 1}) {
      Best best = nowhere;
      for (int worker = 0; worker < workers(); ++worker) {
        best = std::min(best, best_.in(context, worker)[end]);
      }
      context.output<double>(0)[end] = best == nowhere ? NAN : end == 0 ? best.first : -best.first;
      auto* place = band_of(context, {}, 0).outputs[1].at<int64_t>(end);
      place[0] = best == nowhere ? -1 : best.second % width_;
      place[1] = best == nowhere ? -1 : best.second / width_;
    }
  }

 private:
  // The value, negated for the maximum, and the pixel's number. Less is better.
  using Best = std::pair<float, int64_t>;
  static constexpr Best nowhere = {HUGE_VALF, INT64_MAX};

  const StatisticsKernels& kernels_;
  DataType type_;
  int64_t width_;
  Scratch<Best> best_;
};

}  // namespace

Implementations statistics_implementations() {
  return {implement<vision::Integral, IntegralKernel>("simd"),
          implement<vision::MeanDeviation, ByteMomentsKernel>("bytes", ByteMomentsKernel::accepts),
          implement<vision::MeanDeviation, WideMomentsKernel>("doubles"),
          implement<vision::MinMaxLocation, MinMaxLocationKernel>("simd")};
}

}  // namespace foveal::cpu
