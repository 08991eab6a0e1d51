#include "ops/vision/hog.hpp"

#include <numbers>

#include "reference/vision/picture.hpp"

namespace foveal::reference {

namespace {

// The magnitude, and the direction as a share of the bins' range.
std::pair<double, double> oriented_gradient(const Picture& image, bool is_signed, int64_t y,
                                            int64_t x) {
  float best_dx = 0;
  float best_dy = 0;
  // Channels are compared in f32, and of equal ones the first wins, as in OpenCV.
  for (int64_t channel = 0; channel < std::min<int64_t>(image.channels, 3); ++channel) {
    const auto dx = static_cast<float>(image(y, x + 1, channel) - image(y, x - 1, channel));
    const auto dy = static_cast<float>(image(y + 1, x, channel) - image(y - 1, x, channel));
    if (dx * dx + dy * dy <= best_dx * best_dx + best_dy * best_dy) continue;
    best_dx = dx;
    best_dy = dy;
  }
  return {std::hypot(best_dx, best_dy),
          std::atan2(double{best_dy}, double{best_dx}) / std::numbers::pi / (is_signed ? 2 : 1)};
}

void normalize_block(const vision::Hog& hog, std::vector<double>& values) {
  const bool l1 = hog.norm == vision::BlockNorm::l1;
  const auto divide = [&](double epsilon) {
    double sum = 0;
    for (const double value : values) sum += l1 ? value : value * value;
    for (double& value : values) value /= (l1 ? sum : std::sqrt(sum)) + epsilon;
  };
  divide(0.1 * static_cast<double>(values.size()));
  if (hog.norm != vision::BlockNorm::l2_hysteresis) return;
  for (double& value : values) value = std::min<double>(value, hog.clip);
  divide(1e-3);
}

void run_hog_blocks(const vision::HogBlocks& op, const Call& call) {
  const vision::Hog& hog = op.hog;
  const Picture pixels(call, 0, vision::Border::reflect);
  const Picture image = pixels.mapped([&](int64_t y, int64_t x, int64_t channel) {
    const auto pixel = static_cast<float>(pixels(y, x, channel));
    return hog.gamma ? std::sqrt(pixel) : pixel;
  });
  const double sigma = static_cast<double>(hog.block.height + hog.block.width) / 8;
  const auto share = [&](int64_t pixel, int64_t cell, int64_t Size2D::*side) {
    const auto place = static_cast<double>(pixel);
    const double apart =
        (place + 0.5) / static_cast<double>(hog.cell.*side) - 0.5 - static_cast<double>(cell);
    return std::max(1 - std::abs(apart), 0.0) *
           std::exp(-std::pow((place - static_cast<double>(hog.block.*side) / 2) / sigma, 2) / 2);
  };
  const Shape cells{hog.block.width / hog.cell.width, hog.block.height / hog.cell.height};
  std::vector<double> all;
  for_each_index(call.output_shape().slice(0, 2), [&](const Dims& block) {
    Array votes({cells[0], cells[1], hog.bins});
    for_each_index({hog.block.height, hog.block.width}, [&](const Dims& at) {
      const std::pair<double, double> gradient =
          oriented_gradient(image, hog.is_signed, block[0] * hog.block_stride.height + at[0],
                            block[1] * hog.block_stride.width + at[1]);
      const double bin = gradient.second * hog.bins - 0.5;
      const double below = std::floor(bin);
      for_each_index(cells, [&](const Dims& cell) {
        const double vote = gradient.first * share(at[1], cell[0], &Size2D::width) *
                            share(at[0], cell[1], &Size2D::height);
        votes[{cell[0], cell[1], modulo(std::llround(below), hog.bins)}] +=
            vote * (1 + below - bin);
        votes[{cell[0], cell[1], modulo(std::llround(below) + 1, hog.bins)}] +=
            vote * (bin - below);
      });
    });
    normalize_block(hog, votes.values);
    all.insert(all.end(), votes.values.begin(), votes.values.end());
  });
  write_values(call, 0, all);
}

void run_score_windows(const ops::ScoreWindows& op, const Call& call) {
  const Array blocks = call.read(0);
  const Array weights = call.read(1);
  const double bias = call.read(2).values[0];
  call.write_each([&](const Dims& window) {
    double score = bias;
    for_each_index(weights.shape, [&](const Dims& at) {
      score += weights[at] * blocks[{window[0] * op.stride.height + at[0],
                                     window[1] * op.stride.width + at[1], at[2]}];
    });
    return score;
  });
}

void run_collect_windows(const ops::CollectWindows& op, const Call& call) {
  // Model, score, xmin, ymin, xmax, ymax.
  using Row = std::array<double, 6>;
  std::vector<Row> rows;
  for (size_t i = 0; i < op.maps.size(); ++i) {
    const ops::CollectWindows::Map& map = op.maps[i];
    const Array scores = call.read(i);
    for_each_index(scores.shape, [&](const Dims& at) {
      const double top = static_cast<double>(at[0]) * map.stride[0];
      const double left = static_cast<double>(at[1]) * map.stride[1];
      if (!(scores[at] >= op.threshold)) return;
      rows.push_back({static_cast<double>(map.model), scores[at], left, top, left + map.window[1],
                      top + map.window[0]});
    });
  }
  std::stable_sort(rows.begin(), rows.end(),
                   [](const Row& a, const Row& b) { return a[1] > b[1]; });
  const auto area = [](const Row& row) { return (row[4] - row[2]) * (row[5] - row[3]); };
  std::vector<Row> kept;
  std::vector<double> values;
  for (const Row& a : rows) {
    const auto hides = [&](const Row& b) {
      const double common = std::max(std::min(a[4], b[4]) - std::max(a[2], b[2]), 0.0) *
                            std::max(std::min(a[5], b[5]) - std::max(a[3], b[3]), 0.0);
      return a[0] == b[0] && (common / (area(a) + area(b) - common) > op.iou_threshold ||
                              std::hypot(a[2] + a[4] - b[2] - b[4], a[3] + a[5] - b[3] - b[5]) / 2 <
                                  op.min_distance);
    };
    if (std::any_of(kept.begin(), kept.end(), hides)) continue;
    kept.push_back(a);
    values.insert(values.end(), a.begin(), a.end());
  }
  write_values(call, 0, values);
  write_values(call, 1, {static_cast<double>(kept.size())});
}

}  // namespace

Implementations hog_references() {
  return {meaning<vision::HogBlocks, run_hog_blocks>(),
          meaning<ops::ScoreWindows, run_score_windows>(),
          meaning<ops::CollectWindows, run_collect_windows>()};
}

}  // namespace foveal::reference
