#include <cmath>
#include <numeric>
#include "cpu/engines/fourier_lines.hpp"
#include "cpu/kernels/vision/correlation.hpp"
#include "cpu/kernels/vision/pixels.hpp"
#include "cpu/kernels/vision/statistics.hpp"
#include "cpu/vision/lines.hpp"
#include "ops/fourier.hpp"

namespace foveal::cpu {

namespace {

// Whole vectors on every instruction set.
constexpr int64_t tile_unit = 16;

// Larger tiles overlap less, and smaller ones stay in the cache and waste less at the image's edge.
Size2D choose_tile(Size2D scores, Size2D pattern) {
  const auto sides = [](int64_t length, int64_t window) {
    std::vector<int64_t> list;
    for (int64_t side = window - 1;
         list.empty() || side < std::min(length + window - 1, 8 * window + 64);) {
      side = list.emplace_back(ops::smooth_length(side / tile_unit + 1) * tile_unit);
    }
    return list;
  };
  std::pair<double, Size2D> best = {HUGE_VAL, {}};
  for (const int64_t height : sides(scores.height, pattern.height)) {
    for (const int64_t width : sides(scores.width, pattern.width)) {
      const int64_t tiles = ceil_div(scores.height, height - pattern.height + 1) *
                            ceil_div(scores.width, width - pattern.width + 1);
      const auto area = static_cast<double>(height * width);
      // The pattern's own transform costs about half a pair.
      const double cost = (static_cast<double>(ceil_div(tiles, 2)) + 0.5) * area * std::log2(area);
      if (cost < best.first) best = {cost, {height, width}};
    }
  }
  return best.second;
}

// Covariances come from Fourier transforms of overlapping tiles, two at a time as the real and the
// imaginary part. Running sums in f64 give all else that a score needs.
class MatchTemplateKernel final : public Kernel {
 public:
  explicit MatchTemplateKernel(Request& request)
      : isa_(isa_of(request)),
        kernels_(kernels_for<CorrelationKernels>(request)),
        score_(static_cast<int>(request.options<vision::MatchTemplate>().score)),
        type_(request.inputs[0].type),
        image_(request.inputs[0]),
        pattern_(request.inputs[1]),
        scores_{request.outputs[0].shape[0], request.outputs[0].shape[1]},
        tile_(choose_tile(scores_, {pattern_.height, pattern_.width})),
        step_{tile_.height - pattern_.height + 1, tile_.width - pattern_.width + 1},
        // The gap keeps a column out of one set of the cache.
        pitch_(2 * tile_.width + tile_unit),
        terms_(reserve<ScoreTerms>(1)),
        spectra_(reserve<float>(image_.channels * spectrum_size())),
        planes_(reserve<float>(2 * image_.channels * area(), workers_of(request))),
        work_(reserve<float>(std::min<int64_t>(image_.channels, 2) * spectrum_size(),
                             workers_of(request))),
        line_(reserve<float>(tile_.width * image_.channels, workers_of(request))),
        sums_(reserve<double>(2 * (image_.channels + 1) * tile_.width, workers_of(request))),
        across_{{{isa_, tile_.width, false}, {isa_, tile_.width, true}}},
        down_{{{isa_, tile_.height, false}, {isa_, tile_.height, true}}},
        strip_(reserve<float>(std::max(across_[0].scratch_floats(), down_[0].scratch_floats()),
                              workers_of(request))) {
    for (size_t i = 0; i < strides_.size(); ++i) {
      Argument& argument = i < 2 ? request.inputs[i] : request.outputs[0];
      want_rows(argument);
      strides_[i] = argument.strides[0] * size_of(argument.type);
    }
  }

  void run(const RunContext& context) const override {
    transform_pattern(context);
    const int64_t columns = ceil_div(scores_.width, step_.width);
    const int64_t tiles = ceil_div(scores_.height, step_.height) * columns;
    const auto cost = static_cast<double>(4 * (image_.channels + 1) * area());
    for_each_item(context.executor, ceil_div(tiles, 2), cost, [&](int64_t pair, int worker) {
      const int count = 2 * pair + 1 < tiles ? 2 : 1;
      std::array<Tile, 2> both{};
      for (int part = 0; part < count; ++part) {
        const int64_t index = 2 * pair + part;
        both[part] =
            read_tile(context, worker, 0,
                      {index / columns * step_.height, index % columns * step_.width}, part);
      }
      correlate(context, worker, both[0], both[count - 1]);
      for (int part = 0; part < count; ++part) write_scores(context, worker, both[part], part);
    });
  }

 private:
  struct Tile {
    Size2D corner;
    // Of the part that lies in the image. The rest repeats its channel's middle.
    Size2D size;
    // One for each channel.
    float* planes;
    // Taking these away changes no covariance, and spares the transform's digits.
    std::array<float, 4> middles;
    float magnitude;
  };

  int64_t area() const { return tile_.height * tile_.width; }
  int64_t spectrum_size() const { return tile_.height * pitch_; }
  float* row_of(const Tile& tile, int64_t channel, int64_t y) const {
    return tile.planes + channel * area() + y * tile_.width;
  }

  Tile read_tile(const RunContext& context, int worker, size_t input, Size2D corner,
                 int part) const {
    const ImageShape& image = input == 0 ? image_ : pattern_;
    Tile tile{corner,
              {std::min(tile_.height, image.height - corner.height),
               std::min(tile_.width, image.width - corner.width)},
              planes_.in(context, worker) + part * image.channels * area()};
    for (int64_t y = 0; y < tile.size.height; ++y) {
      const void* pixels = context.input(input) + (corner.height + y) * strides_[input] +
                           corner.width * image.channels * size_of(type_);
      void* floats = image.channels == 1 ? row_of(tile, 0, y) : line_.in(context, worker);
      kernels_for<PixelKernels>(isa_).map(
          {PixelMap::Function::scale, {1}, type_, type_, DataType::f32},
          {pixels, pixels, floats, {}, 1, tile.size.width * image.channels});
      if (image.channels == 1) continue;
      Planes::Pointers lines{};
      for (int64_t c = 0; c < image.channels; ++c) lines[c] = row_of(tile, c, y);
      channel_moves(isa_, DataType::f32, image.channels)
          .split(floats, lines.data(), tile.size.width);
    }
    for (int64_t c = 0; c < image.channels; ++c) {
      const float* middle_row = row_of(tile, c, tile.size.height / 2);
      const float middle = tile.middles[c] =
          static_cast<float>(std::accumulate(middle_row, middle_row + tile.size.width, 0.0) /
                             static_cast<double>(tile.size.width));
      for (int64_t y = 0; y < tile_.height; ++y) {
        std::fill(row_of(tile, c, y) + (y < tile.size.height ? tile.size.width : 0),
                  row_of(tile, c, y + 1), middle);
      }
    }
    const Range range = type_ == DataType::u8
                            ? Range{0, UINT8_MAX}
                            : kernels_for<StatisticsKernels>(isa_).range(DataType::f32, tile.planes,
                                                                         image.channels * area());
    tile.magnitude = std::max(-range.least, range.greatest);
    return tile;
  }

  void transform_rows(const RunContext& context, int worker, bool inverse, float* rows) const {
    across_[inverse].run({lanes_of(isa_), rows, {true, pitch_}, false, rows, {true, pitch_}},
                         strip_.in(context, worker));
  }

  void transform_columns(const RunContext& context, int worker, bool inverse, float* values) const {
    for (float* first = values; first < values + 2 * tile_.width; first += 2 * lanes_of(isa_)) {
      down_[inverse].run({lanes_of(isa_), first, {false, pitch_}, false, first, {false, pitch_}},
                         strip_.in(context, worker));
    }
  }

  // Mirrored, and without its means, so that a product of spectra gives covariances.
  void transform_pattern(const RunContext& context) const {
    const Tile pattern = read_tile(context, 0, 1, {}, 0);
    ScoreTerms terms{static_cast<ScoreTerms::Kind>(score_ / 2), score_ % 2 == 1, image_.channels,
                     static_cast<double>(pattern_.height * pattern_.width)};
    const double scale = 1 / static_cast<double>(area());
    for (int64_t c = 0; c < image_.channels; ++c) {
      double sum = 0;
      for (int64_t y = 0; y < pattern_.height; ++y) {
        sum += std::reduce(row_of(pattern, c, y), row_of(pattern, c, y) + pattern_.width, 0.0,
                           std::plus<double>());
      }
      const double mean = terms.means[c] = sum / terms.area;
      if (terms.kind != ScoreTerms::Kind::covariance) terms.squares += sum * mean;
      float* spectrum = spectra_.in(context) + c * spectrum_size();
      std::fill_n(spectrum, spectrum_size(), 0.0f);
      for (int64_t y = 0; y < pattern_.height; ++y) {
        float* row = spectrum + (y == 0 ? 0 : tile_.height - y) * pitch_;
        for (int64_t x = 0; x < pattern_.width; ++x) {
          const double value = row_of(pattern, c, y)[x] - mean;
          terms.squares += value * value;
          row[x == 0 ? 0 : 2 * (tile_.width - x)] = static_cast<float>(value * scale);
        }
      }
      for (int64_t y = 0; y < tile_.height; y += lanes_of(isa_)) {
        const bool is_empty = y > 0 && y + lanes_of(isa_) <= step_.height;
        if (!is_empty) transform_rows(context, 0, false, spectrum + y * pitch_);
      }
      transform_columns(context, 0, false, spectrum);
    }
    *terms_.in(context) = terms;
  }

  // Leaves the covariances at the start of `work_`.
  void correlate(const RunContext& context, int worker, const Tile& real,
                 const Tile& imaginary) const {
    float* const sum = work_.in(context, worker);
    for (int64_t c = 0; c < image_.channels; ++c) {
      float* const values = c == 0 ? sum : sum + spectrum_size();
      for (int64_t y = 0; y < tile_.height; ++y) {
        kernels_.pair({row_of(real, c, y), row_of(imaginary, c, y)},
                      {real.middles[c], imaginary.middles[c]}, values + y * pitch_, tile_.width);
        if ((y + 1) % lanes_of(isa_) == 0) {
          transform_rows(context, worker, false, values + (y + 1 - lanes_of(isa_)) * pitch_);
        }
      }
      transform_columns(context, worker, false, values);
      for (int64_t row = 0; row < spectrum_size(); row += pitch_) {
        kernels_.multiply(values + row, spectra_.in(context) + c * spectrum_size() + row, sum + row,
                          c > 0, 2 * tile_.width);
      }
    }
    transform_columns(context, worker, true, sum);
    for (int64_t y = 0; y < step_.height; y += lanes_of(isa_)) {
      transform_rows(context, worker, true, sum + y * pitch_);
    }
  }

  // The sums of `count` windows along a line.
  void sum_windows(const double* columns, double* out, int64_t count) const {
    const int64_t width = pattern_.width;
    double sum = out[0] = std::reduce(columns, columns + width);
    for (int64_t x = 1; x < count; ++x) out[x] = sum += columns[x + width - 1] - columns[x - 1];
  }

  void write_scores(const RunContext& context, int worker, const Tile& tile, int part) const {
    ScoreTerms terms = *terms_.in(context);
    terms.noise = 1e-12 * terms.area * tile.magnitude * tile.magnitude;
    const int64_t lines = image_.channels + 1;
    double* const columns = sums_.in(context, worker);
    std::fill_n(columns, 2 * lines * tile_.width, 0.0);
    std::array<double*, 5> windows{};
    for (int64_t i = 0; i < lines; ++i) windows[i] = columns + (lines + i) * tile_.width;
    const bool needs_sums = terms.kind != ScoreTerms::Kind::covariance || terms.is_normalized;
    const int64_t count = tile.size.width - pattern_.width + 1;
    for (int64_t y = 1 - pattern_.height; y + pattern_.height <= tile.size.height; ++y) {
      for (int64_t c = 0; needs_sums && c < image_.channels; ++c) {
        kernels_.slide(row_of(tile, c, y + pattern_.height - 1),
                       y > 0 ? row_of(tile, c, y - 1) : nullptr, columns + c * tile_.width,
                       columns + image_.channels * tile_.width, tile.size.width);
      }
      if (y < 0) continue;
      for (int64_t i = 0; needs_sums && i < lines; ++i) {
        sum_windows(columns + i * tile_.width, windows[i], count);
      }
      auto* out =
          reinterpret_cast<float*>(context.output() + (tile.corner.height + y) * strides_[2]);
      kernels_.score(terms, work_.in(context, worker) + y * pitch_, part, windows.data(),
                     out + tile.corner.width, count);
    }
  }

  Isa isa_;
  const CorrelationKernels& kernels_;
  int score_;
  DataType type_;
  ImageShape image_;
  ImageShape pattern_;
  Size2D scores_;
  Size2D tile_;
  Size2D step_;
  int64_t pitch_;
  Scratch<ScoreTerms> terms_;
  Scratch<float> spectra_;
  Scratch<float> planes_;
  Scratch<float> work_;
  Scratch<float> line_;
  Scratch<double> sums_;
  // Forward, and inverse.
  std::array<StripTransform, 2> across_;
  std::array<StripTransform, 2> down_;
  Scratch<float> strip_;
  // In bytes: of the image, the pattern and the scores.
  std::array<int64_t, 3> strides_{};
};

}  // namespace

Implementations template_implementations() {
  return {implement<vision::MatchTemplate, MatchTemplateKernel>("fourier tiles")};
}

}  // namespace foveal::cpu
