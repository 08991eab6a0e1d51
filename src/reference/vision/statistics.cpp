#include <numeric>

#include "ops/vision/statistics.hpp"
#include "reference/vision/picture.hpp"

namespace foveal::reference {

namespace {

std::vector<double> channel_values(const Picture& image, int64_t channel) {
  std::vector<double> values;
  for_each_index({image.height, image.width},
                 [&](const Dims& at) { values.push_back(image(at[0], at[1], channel)); });
  return values;
}

void run_histogram(const vision::Histogram& op, const Call& call) {
  const Picture image(call, 0);
  std::vector<double> counts(image.channels * op.bins);
  const auto [low, high] = ops::histogram_range(op, call.inputs()[0].type);
  const double per_unit = static_cast<double>(op.bins) / (high - low);
  for (int64_t channel = 0; channel < image.channels; ++channel) {
    for (const double value : channel_values(image, channel)) {
      if (!(value >= low && value < high)) continue;
      ++counts[channel * op.bins +
               std::min(static_cast<int64_t>((value - low) * per_unit), op.bins - 1)];
    }
  }
  write_values(call, 0, counts);
}

void run_equalize_histogram(const vision::EqualizeHistogram& /*op*/, const Call& call) {
  const Picture image(call, 0);
  std::vector<std::vector<double>> sorted;
  for (int64_t channel = 0; channel < image.channels; ++channel) {
    sorted.push_back(channel_values(image, channel));
    std::sort(sorted.back().begin(), sorted.back().end());
  }
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) {
    const std::vector<double>& all = sorted[channel];
    const auto above_least = std::upper_bound(all.begin(), all.end(), all[0]);
    if (above_least == all.end()) return all[0];
    const auto end = std::upper_bound(all.begin(), all.end(), image(y, x, channel));
    return 255 * static_cast<double>(end - above_least) /
           static_cast<double>(all.end() - above_least);
  });
}

std::vector<double> clahe_curve(std::vector<int64_t> counts, int64_t area, double clip_limit) {
  if (clip_limit > 0) {
    const int64_t most =
        std::max<int64_t>(static_cast<int64_t>(clip_limit * static_cast<double>(area) / 256), 1);
    for (int64_t& count : counts) count = std::min(count, most);
    const int64_t excess = area - std::accumulate(counts.begin(), counts.end(), int64_t{0});
    for (int64_t& count : counts) count += excess / 256;
    for (int64_t i = 0; i < excess % 256; ++i) ++counts[i * (256 / (excess % 256))];
  }
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  std::vector<double> curve;
  for (const int64_t below : counts) {
    curve.push_back(std::nearbyint(static_cast<float>(below) * (255 / static_cast<float>(area))));
  }
  return curve;
}

void run_clahe(const vision::Clahe& op, const Call& call) {
  const Picture image(call, 0, vision::Border::reflect);
  const Size2D tiles = op.tiles;
  // As in OpenCV, both sides grow unless both divide.
  const int64_t extra = image.height % tiles.height == 0 && image.width % tiles.width == 0 ? 0 : 1;
  const Shape tile{image.height / tiles.height + extra, image.width / tiles.width + extra};
  std::vector<std::vector<double>> curves;
  for_each_index({image.channels, tiles.height, tiles.width}, [&](const Dims& which) {
    std::vector<int64_t> counts(256);
    for_each_index(tile, [&](const Dims& at) {
      ++counts[std::lround(
          image(which[1] * tile[0] + at[0], which[2] * tile[1] + at[1], which[0]))];
    });
    curves.push_back(clahe_curve(counts, tile.product(), op.clip_limit));
  });
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) {
    const double row = static_cast<double>(y) / static_cast<double>(tile[0]) - 0.5;
    const double column = static_cast<double>(x) / static_cast<double>(tile[1]) - 0.5;
    double sum = 0;
    for (const double i : {std::floor(row), std::floor(row) + 1}) {
      for (const double j : {std::floor(column), std::floor(column) + 1}) {
        const int64_t index =
            (channel * tiles.height + std::clamp<int64_t>(std::llround(i), 0, tiles.height - 1)) *
                tiles.width +
            std::clamp<int64_t>(std::llround(j), 0, tiles.width - 1);
        sum += (1 - std::abs(row - i)) * (1 - std::abs(column - j)) *
               curves[index][std::lround(image(y, x, channel))];
      }
    }
    return sum;
  });
}

void run_integral(const vision::Integral& /*op*/, const Call& call) {
  const Picture image(call, 0);
  Array sums({image.height + 1, image.width + 1, image.channels});
  for_each_index({image.height, image.channels}, [&](const Dims& line) {
    double left = 0;
    for (int64_t x = 0; x < image.width; ++x) {
      left += image(line[0], x, line[1]);
      sums[{line[0] + 1, x + 1, line[1]}] = sums[{line[0], x + 1, line[1]}] + left;
    }
  });
  write_values(call, 0, sums.values);
}

void run_mean_deviation(const vision::MeanDeviation& /*op*/, const Call& call) {
  const Picture image(call, 0);
  std::vector<double> means;
  std::vector<double> deviations;
  for (int64_t channel = 0; channel < image.channels; ++channel) {
    const std::vector<double> values = channel_values(image, channel);
    const auto count = static_cast<double>(values.size());
    means.push_back(std::accumulate(values.begin(), values.end(), 0.0) / count);
    double squares = 0;
    for (const double value : values) squares += std::pow(value - means.back(), 2);
    deviations.push_back(std::sqrt(squares / count));
  }
  write_values(call, 0, means);
  write_values(call, 1, deviations);
}

void run_min_max_location(const vision::MinMaxLocation& /*op*/, const Call& call) {
  const Picture image(call, 0);
  std::vector<double> values(2, NAN);
  std::vector<double> places(4, -1);
  for_each_index({image.height, image.width, 2}, [&](const Dims& at) {
    const double value = image(at[0], at[1]);
    const int64_t end = at[2];
    if (std::isnan(value) || (end == 0 ? value >= values[0] : value <= values[1])) return;
    values[end] = value;
    places[2 * end] = static_cast<double>(at[1]);
    places[2 * end + 1] = static_cast<double>(at[0]);
  });
  write_values(call, 0, values);
  write_values(call, 1, places);
}

void run_normalize(const vision::Normalize& op, const Call& call) {
  Array image = call.read(0);
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  for (const double value : image.values) {
    least = std::fmin(least, value);
    greatest = std::fmax(greatest, value);
  }
  const double span = ops::normalized_high(op, call.output().type()) - op.low;
  for (double& value : image.values) {
    value = op.low + span * (value - least) / (greatest > least ? greatest - least : 1);
  }
  call.write(image);
}

}  // namespace

Implementations statistics_references() {
  return {meaning<vision::Histogram, run_histogram>(),
          meaning<vision::EqualizeHistogram, run_equalize_histogram>(),
          meaning<vision::Clahe, run_clahe>(),
          meaning<vision::Normalize, run_normalize>(),
          meaning<vision::Integral, run_integral>(),
          meaning<vision::MeanDeviation, run_mean_deviation>(),
          meaning<vision::MinMaxLocation, run_min_max_location>()};
}

}  // namespace foveal::reference
