#include "ops/vision/taps.hpp"

#include <cmath>
#include <numeric>

namespace foveal::ops {

namespace {

Taps binomial_taps(int size) {
  Taps taps(size);
  taps[0] = 1;
  for (int row = 1; row < size; ++row) {
    for (int i = row; i > 0; --i) taps[i] += taps[i - 1];
  }
  return taps;
}

Taps normalized(Taps taps) {
  const double sum = std::accumulate(taps.begin(), taps.end(), 0.0);
  for (double& tap : taps) tap /= sum;
  return taps;
}

// Each rounding error passes to the next tap inwards, and the middle one makes up the sum.
Taps in_256ths(Taps taps) {
  double error = 0;
  double middle = 256;
  for (size_t i = 0; i < taps.size() / 2; ++i) {
    const double wanted = taps[i] * 256 + error;
    const double whole = std::nearbyint(wanted);
    error = wanted - whole;
    middle -= 2 * whole;
    taps[i] = taps[taps.size() - 1 - i] = whole / 256;
  }
  taps[taps.size() / 2] = middle / 256;
  return taps;
}

}  // namespace

Size2D gaussian_size(const vision::GaussianBlur& op, DataType type) {
  const int64_t implied = std::llrint(op.sigma * (type == DataType::u8 ? 6 : 8) + 1) | 1;
  const auto side = [&](int64_t given) { return given != 0 ? given : op.sigma > 0 ? implied : 3; };
  return {side(op.size.height), side(op.size.width)};
}

Taps gaussian_taps(int64_t size, double sigma, DataType type) {
  if (sigma == 0) {
    if (size <= 5) return normalized(binomial_taps(static_cast<int>(size)));
    if (size == 7) return normalized({2, 7, 14, 18, 14, 7, 2});
    if (size == 9) return normalized({4, 13, 30, 51, 60, 51, 30, 13, 4});
    sigma = 0.15 * static_cast<double>(size) + 0.35;
  }
  Taps taps;
  for (int64_t offset = -(size / 2); offset <= size / 2; ++offset) {
    const double distance = static_cast<double>(offset) / sigma;
    taps.push_back(std::exp(-0.5 * distance * distance));
  }
  return type == DataType::u8 ? in_256ths(normalized(taps)) : normalized(taps);
}

GradientTaps gradient_taps(int size, vision::GradientKind kind) {
  if (kind == vision::GradientKind::scharr) return {{-1, 0, 1}, {3, 10, 3}};
  if (size == 1) return {{-1, 0, 1}, {1}};
  const Taps smooth = binomial_taps(size - 1);
  Taps along(size);
  for (int i = 0; i < size - 1; ++i) {
    along[i] -= smooth[i];
    along[i + 1] += smooth[i];
  }
  return {along, binomial_taps(size)};
}

vision::Grid laplacian_taps(int size) {
  const Taps smooth = size == 1 ? Taps{0, 1, 0} : binomial_taps(size);
  const int64_t side = std::ssize(smooth);
  const Taps inner = binomial_taps(static_cast<int>(side) - 2);
  Taps second(side);
  for (int64_t i = 0; i < side - 2; ++i) {
    second[i] += inner[i];
    second[i + 1] -= 2 * inner[i];
    second[i + 2] += inner[i];
  }
  vision::Grid grid{{side, side}};
  for (int64_t y = 0; y < side; ++y) {
    for (int64_t x = 0; x < side; ++x) {
      grid.values.push_back(smooth[y] * second[x] + second[y] * smooth[x]);
    }
  }
  return grid;
}

int bilateral_radius(const vision::BilateralFilter& op) {
  return std::max(op.size > 0 ? op.size / 2 : static_cast<int>(std::lrint(1.5 * op.sigma_space)),
                  1);
}

vision::Grid mask_of(const vision::RankFilter& op) {
  vision::Grid mask = op.mask;
  for (double& entry : mask.values) entry = entry != 0 ? 1 : 0;
  if (!mask.values.empty()) return mask;

  mask.size = op.size;
  const int64_t down = op.size.height / 2;
  const int64_t across = op.size.width / 2;
  for (int64_t y = -down; y < op.size.height - down; ++y) {
    int64_t reach = op.shape == vision::MaskShape::cross && y != 0 ? 0 : across;
    if (op.shape == vision::MaskShape::disk) {
      const double share = static_cast<double>(down * down - y * y) /
                           static_cast<double>(std::max<int64_t>(down * down, 1));
      reach = std::llrint(static_cast<double>(across) * std::sqrt(share));
    }
    for (int64_t x = -across; x < op.size.width - across; ++x) {
      mask.values.push_back(std::abs(x) <= reach ? 1 : 0);
    }
  }
  return mask;
}

}  // namespace foveal::ops
