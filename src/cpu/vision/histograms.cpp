#include <cmath>
#include <numeric>

#include "cpu/kernels/vision/pixels.hpp"
#include "cpu/kernels/vision/statistics.hpp"
#include "cpu/vision/lines.hpp"
#include "ops/vision/statistics.hpp"
#include "tables/clahe.hpp"

namespace foveal::cpu {

namespace {

using ValueCounts = std::array<int64_t, 256>;
using ByteTable = std::array<uint8_t, 256>;

// Each worker counts each channel's bytes.
class ByteCounter {
 public:
  ByteCounter(RowKernel& owner, const ImageShape& image)
      : kernels_(kernels_for<StatisticsKernels>(owner.isa())),
        channels_(image.channels),
        planes_(owner, image.width, image.channels, DataType::u8),
        counts_(owner.reserve<ByteCounts>(channels_, owner.workers())) {}

  const Planes& planes() const { return planes_; }
  void clear(const RunContext& context, Window workers) const {
    for (auto worker = static_cast<int>(workers.begin); worker < workers.end; ++worker) {
      std::fill_n(counts_.in(context, worker), channels_, ByteCounts{});
    }
  }
  void count(const Band& band, const void* pixels, int64_t width) const {
    const Planes::Pointers planes = planes_.split(band, pixels, width);
    for (int64_t c = 0; c < channels_; ++c) {
      kernels_.count_bytes(static_cast<const uint8_t*>(planes[c]), width, band.own(counts_)[c]);
    }
  }
  ValueCounts totals(const RunContext& context, Window workers, int64_t channel) const {
    ValueCounts totals{};
    for (auto worker = static_cast<int>(workers.begin); worker < workers.end; ++worker) {
      for (const auto& table : counts_.in(context, worker)[channel].tables) {
        std::transform(totals.begin(), totals.end(), table, totals.begin(), std::plus());
      }
    }
    return totals;
  }

 private:
  const StatisticsKernels& kernels_;
  int64_t channels_;
  Planes planes_;
  Scratch<ByteCounts> counts_;
};

class HistogramKernel : public RowKernel {
 protected:
  explicit HistogramKernel(Request& request)
      : RowKernel(request, 0),
        op(request.options<vision::Histogram>()),
        image(request.inputs[0]),
        range(ops::histogram_range(op, request.inputs[0].type)) {
    work_by_input_rows(request, 0.3);
  }

  int64_t* cleared_output(const RunContext& context, int64_t channel) const {
    auto* bins = band_of(context, {}, 0).outputs[0].at<int64_t>(channel);
    std::fill_n(bins, op.bins, 0);
    return bins;
  }

  vision::Histogram op;
  ImageShape image;
  ops::HistogramRange range;
};

class ByteHistogramKernel final : public HistogramKernel {
 public:
  explicit ByteHistogramKernel(Request& request)
      : HistogramKernel(request), counter_(*this, image) {}

  static bool accepts(const Request& request) { return request.inputs[0].type == DataType::u8; }

  void begin(const RunContext& context) const override { counter_.clear(context, {0, workers()}); }
  void compute(const Band& band) const override {
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      counter_.count(band, band.inputs[0](y), image.width);
    }
  }
  void finish(const RunContext& context) const override {
    for (int64_t c = 0; c < image.channels; ++c) {
      int64_t* bins = cleared_output(context, c);
      const ValueCounts totals = counter_.totals(context, {0, workers()}, c);
      const double per_unit = static_cast<double>(op.bins) / (range.high - range.low);
      for (int value = 0; value < 256; ++value) {
        if (value < range.low || value >= range.high) continue;
        bins[std::min(static_cast<int64_t>((value - range.low) * per_unit), op.bins - 1)] +=
            totals[value];
      }
    }
  }

 private:
  ByteCounter counter_;
};

// Neighbouring pixels count into different tables, so that equal ones do not wait for each other.
class WideHistogramKernel final : public HistogramKernel {
 public:
  explicit WideHistogramKernel(Request& request)
      : HistogramKernel(request),
        type_(request.inputs[0].type),
        tables_(op.bins > max_repeated_bins ? image.channels
                : image.channels == 3       ? 6
                                            : 4),
        counts_(reserve<int64_t>(tables_ * (op.bins + 1), workers())),
        places_(reserve_line<int32_t>(image.row_size())) {
    for (int64_t i = 0; i < std::ssize(offsets_); ++i) {
      offsets_[i] = static_cast<int32_t>(i % tables_ * (op.bins + 1));
    }
  }

  void begin(const RunContext& context) const override {
    for (int worker = 0; worker < workers(); ++worker) {
      std::fill_n(counts_.in(context, worker), tables_ * (op.bins + 1), 0);
    }
  }

  void compute(const Band& band) const override {
    const auto find_bins = kernels_for<StatisticsKernels>(isa()).find_bins;
    const int64_t size = image.row_size();
    int64_t* counts = band.own(counts_);
    int32_t* places = band.own(places_);
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      find_bins(type_, band.inputs[0](y), {range.low, range.high, static_cast<int32_t>(op.bins)},
                offsets_.data(), places, size);
#pragma GCC unroll 4
      for (int64_t i = 0; i < size; ++i) ++counts[places[i]];
    }
  }

  void finish(const RunContext& context) const override {
    for (int64_t c = 0; c < image.channels; ++c) {
      int64_t* bins = cleared_output(context, c);
      for (int worker = 0; worker < workers(); ++worker) {
        for (int64_t table = c; table < tables_; table += image.channels) {
          std::transform(bins, bins + op.bins, counts_.in(context, worker) + table * (op.bins + 1),
                         bins, std::plus());
        }
      }
    }
  }

 private:
  static constexpr int64_t max_repeated_bins = 1024;

  DataType type_;
  int64_t tables_;
  Scratch<int64_t> counts_;
  Scratch<int32_t> places_;
  std::array<int32_t, 48> offsets_{};
};

// In f32, which gives OpenCV's very bytes.
ByteTable cumulative_table(const ValueCounts& counts) {
  const float scale =
      255 / static_cast<float>(std::accumulate(counts.begin(), counts.end(), int64_t{0}));
  ByteTable table{};
  int64_t below = 0;
  for (size_t i = 0; i < table.size(); ++i) {
    table[i] = static_cast<uint8_t>(std::lrint(static_cast<float>(below += counts[i]) * scale));
  }
  return table;
}

// Makes tables from the whole image first, and then applies them band by band.
class ToneKernel : public RowKernel {
 public:
  void compute(const Band& band) const final {
    for (int64_t y = band.rows.begin; y < band.rows.end; ++y) {
      const Planes::Pointers from = counter.planes().split(band, band.inputs[0](y), image.width);
      const Planes::Pointers to = results_.targets(band, band.outputs[0].at(y));
      for (int64_t c = 0; c < image.channels; ++c) {
        apply(tables.in(band.context) + c * tables_per_channel, y,
              static_cast<const uint8_t*>(from[c]), static_cast<uint8_t*>(to[c]));
      }
      results_.merge(to, band.outputs[0].at(y), image.width);
    }
  }

 protected:
  ToneKernel(Request& request, int64_t count)
      : RowKernel(request, 0.1),
        kernels(kernels_for<PixelKernels>(request)),
        image(request.inputs[0]),
        counter(*this, image),
        tables_per_channel(count),
        tables(reserve<ByteTable>(image.channels * count)),
        results_(*this, image.width, image.channels, DataType::u8) {}

  virtual void apply(const ByteTable* own, int64_t y, const uint8_t* pixels,
                     uint8_t* out) const = 0;

  const PixelKernels& kernels;
  ImageShape image;
  ByteCounter counter;
  int64_t tables_per_channel;
  Scratch<ByteTable> tables;

 private:
  Planes results_;
};

class EqualizeKernel final : public ToneKernel {
 public:
  explicit EqualizeKernel(Request& request) : ToneKernel(request, 1) {}

  void begin(const RunContext& context) const override {
    counter.clear(context, {0, workers()});
    parallel_for(context.executor, image.height, 0.3 * static_cast<double>(image.row_size()),
                 [&](Window rows, int worker) {
                   const Band band = band_of(context, rows, worker);
                   for (int64_t y = rows.begin; y < rows.end; ++y) {
                     counter.count(band, band.inputs[0](y), image.width);
                   }
                 });
    for (int64_t c = 0; c < image.channels; ++c) {
      ValueCounts counts = counter.totals(context, {0, workers()}, c);
      const auto least =
          std::find_if(counts.begin(), counts.end(), [](int64_t count) { return count > 0; });
      if (std::exchange(*least, 0) == image.height * image.width) {
        tables.in(context)[c].fill(static_cast<uint8_t>(least - counts.begin()));
      } else {
        tables.in(context)[c] = cumulative_table(counts);
      }
    }
  }

 private:
  void apply(const ByteTable* own, int64_t /*y*/, const uint8_t* pixels,
             uint8_t* out) const override {
    kernels.look_up(own->data(), {pixels, 0, out, 0, 1, image.width});
  }
};

class ClaheKernel final : public ToneKernel {
 public:
  explicit ClaheKernel(Request& request) : ClaheKernel(request, request.options<vision::Clahe>()) {}

  void begin(const RunContext& context) const override {
    const double cost =
        0.3 * static_cast<double>(tile_.height * tile_.width * image.channels) + 2000;
    parallel_for(context.executor, tables_per_channel, cost, [&](Window part, int worker) {
      for (int64_t tile = part.begin; tile < part.end; ++tile) {
        counter.clear(context, {worker, worker + 1});
        count_tile(band_of(context, {}, worker), tile / tiles_.width * tile_.height,
                   tile % tiles_.width * tile_.width);
        for (int64_t c = 0; c < image.channels; ++c) {
          tables.in(context)[c * tables_per_channel + tile] =
              cumulative_table(clipped(counter.totals(context, {worker, worker + 1}, c)));
        }
      }
    });
  }

 private:
  ClaheKernel(Request& request, const vision::Clahe& op)
      : ToneKernel(request, op.tiles.height * op.tiles.width),
        tiles_(op.tiles),
        tile_(clahe_tile(op, image)),
        most_(clahe_limit(op, tile_)) {
    span_ends_.assign(tiles_.width + 1, 0);
    for (int64_t x = 0; x < image.width; ++x) {
      const auto [before, share] = between_tiles(x, tile_.width);
      shares_.push_back(share);
      span_ends_[before + 1] = x + 1;
    }
  }

  // The tile whose centre comes before a pixel, from −1 on, and the share of the next.
  static std::pair<int64_t, float> between_tiles(int64_t pixel, int64_t side) {
    const float place = static_cast<float>(pixel) * (1 / static_cast<float>(side)) - 0.5f;
    const int64_t before = place < 0 ? -1 : static_cast<int64_t>(place);
    return {before, place - static_cast<float>(before)};
  }

  void count_tile(const Band& band, int64_t top, int64_t left) const {
    const Edges edges(vision::Border::reflect);
    const int64_t inside = std::clamp<int64_t>(image.width - left, 0, tile_.width);
    for (int64_t y = top; y < top + tile_.height; ++y) {
      const auto* row = band.inputs[0].at<const uint8_t>(edges.source(y, image.height));
      if (inside > 0) counter.count(band, row + left * image.channels, inside);
      for (int64_t x = left + inside; x < left + tile_.width; ++x) {
        counter.count(band, row + edges.source(x, image.width) * image.channels, 1);
      }
    }
  }

  // What is above the limit is shared out evenly.
  ValueCounts clipped(ValueCounts counts) const {
    int64_t excess = 0;
    for (const int64_t count : counts) excess += std::max<int64_t>(count - most_, 0);
    for (int64_t& count : counts) count = std::min(count, most_) + excess / 256;
    const int64_t rest = excess % 256;
    for (int64_t i = 0; i < rest; ++i) ++counts[i * (256 / rest)];
    return counts;
  }

  void apply(const ByteTable* own, int64_t y, const uint8_t* pixels, uint8_t* out) const override {
    const std::pair<int64_t, float> down = between_tiles(y, tile_.height);
    int64_t x = 0;
    for (int64_t span = 0; span <= tiles_.width && x < image.width; ++span) {
      const auto table = [&](int64_t below, int64_t right) {
        return own[std::clamp<int64_t>(down.first + below, 0, tiles_.height - 1) * tiles_.width +
                   std::clamp<int64_t>(span - 1 + right, 0, tiles_.width - 1)]
            .data();
      };
      if (span_ends_[span] <= x) continue;
      kernels.blend_tables({table(0, 0), table(0, 1), table(1, 0), table(1, 1)}, shares_.data() + x,
                           down.second, pixels + x, out + x, span_ends_[span] - x);
      x = span_ends_[span];
    }
  }

  Size2D tiles_;
  Size2D tile_;
  int64_t most_;
  std::vector<float> shares_;
  // Where the pixels between each two tiles' centres end.
  std::vector<int64_t> span_ends_;
};

}  // namespace

Implementations histogram_implementations() {
  return {implement<vision::Histogram, ByteHistogramKernel>("bytes", ByteHistogramKernel::accepts),
          implement<vision::Histogram, WideHistogramKernel>("doubles"),
          implement<vision::EqualizeHistogram, EqualizeKernel>("table"),
          implement<vision::Clahe, ClaheKernel>("tables")};
}

}  // namespace foveal::cpu
