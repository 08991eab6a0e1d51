#include "foveal/vision/corners.hpp"
#include "ops/vision/taps.hpp"
#include "reference/vision/picture.hpp"

namespace foveal::reference {

namespace {

struct Edge {
  double dx = 0;
  double dy = 0;
  double strength = 0;
};

// As in OpenCV, a 7×7 gradient is rounded to sixteenths, and the tangent has 15 bits.
constexpr double tan_22_degrees = 13573.0 / 32768;

void run_canny(const vision::Canny& op, const Call& call) {
  const Picture image(call, 0, op.border, op.border_value);
  const ops::GradientTaps taps = ops::gradient_taps(op.gradient);
  const double unit = op.gradient == 7 ? 16 : 1;
  const auto rounded = [&](double value) { return std::nearbyint(value / unit) * unit; };
  std::vector<Edge> edges(image.height * image.width);
  for_each_index({image.height, image.width, image.channels}, [&](const Dims& at) {
    const double dx = rounded(image.weighted(taps.across, taps.along, at[0], at[1], at[2]));
    const double dy = rounded(image.weighted(taps.along, taps.across, at[0], at[1], at[2]));
    const double strength =
        op.norm == vision::Norm::l1 ? std::abs(dx) + std::abs(dy) : std::sqrt(dx * dx + dy * dy);
    Edge& best = edges[at[0] * image.width + at[1]];
    if (strength > best.strength) best = {dx, dy, strength};
  });
  const auto strength = [&](int64_t y, int64_t x) {
    return image.holds(y, x) ? edges[y * image.width + x].strength : 0;
  };
  const auto is_ridge = [&](int64_t y, int64_t x) {
    const auto [dx, dy, own] = edges[y * image.width + x];
    if (std::abs(dy) < std::abs(dx) * tan_22_degrees) {
      return own > strength(y, x - 1) && own >= strength(y, x + 1);
    }
    if (std::abs(dy) > std::abs(dx) * (tan_22_degrees + 2)) {
      return own > strength(y - 1, x) && own >= strength(y + 1, x);
    }
    const int64_t side = dx * dy < 0 ? -1 : 1;
    return own > strength(y - 1, x - side) && own > strength(y + 1, x + side);
  };

  std::vector<double> marks(edges.size());
  std::vector<std::pair<int64_t, int64_t>> open;
  const auto visit = [&](int64_t y, int64_t x, double threshold) {
    if (strength(y, x) > threshold && is_ridge(y, x) &&
        std::exchange(marks[y * image.width + x], 255) == 0) {
      open.emplace_back(y, x);
    }
  };
  for_each_index({image.height, image.width},
                 [&](const Dims& at) { visit(at[0], at[1], std::max(op.low, op.high)); });
  while (!open.empty()) {
    const auto [y, x] = open.back();
    open.pop_back();
    for (int i = 0; i < 9; ++i) visit(y + i / 3 - 1, x + i % 3 - 1, std::min(op.low, op.high));
  }
  write_values(call, 0, marks);
}

// Writes `response(xx, xy, yy)` of each pixel's structure tensor.
void write_responses(const vision::MinEigenvalue& op, const Call& call,
                     FunctionRef<double(double, double, double)> response) {
  const Picture image(call, 0, op.border);
  const ops::GradientTaps taps = ops::gradient_taps(op.gradient);
  const double divisor =
      std::ldexp(op.block, op.gradient - 1) * (call.inputs()[0].type == DataType::u8 ? 255 : 1);
  const Picture dx = image.mapped([&](int64_t y, int64_t x, int64_t) {
    return image.weighted(taps.across, taps.along, y, x) / divisor;
  });
  const Picture dy = image.mapped([&](int64_t y, int64_t x, int64_t) {
    return image.weighted(taps.along, taps.across, y, x) / divisor;
  });
  write_pixels(call, [&](int64_t y, int64_t x, int64_t) {
    double xx = 0;
    double xy = 0;
    double yy = 0;
    for_each_index({op.block, op.block}, [&](const Dims& offset) {
      const double a = dx(y + offset[0] - op.block / 2, x + offset[1] - op.block / 2);
      const double b = dy(y + offset[0] - op.block / 2, x + offset[1] - op.block / 2);
      xx += a * a;
      xy += a * b;
      yy += b * b;
    });
    return response(xx, xy, yy);
  });
}

void run_harris_response(const vision::HarrisResponse& op, const Call& call) {
  write_responses({op.block, op.gradient, op.border}, call, [&](double xx, double xy, double yy) {
    return xx * yy - xy * xy - op.k * (xx + yy) * (xx + yy);
  });
}

void run_min_eigenvalue(const vision::MinEigenvalue& op, const Call& call) {
  write_responses(op, call, [](double xx, double xy, double yy) {
    return (xx + yy - std::hypot(xx - yy, 2 * xy)) / 2;
  });
}

KeyPoint point_at(int64_t y, int64_t x, double strength) {
  return {
      static_cast<int32_t>(x), static_cast<int32_t>(y), static_cast<float>(strength), 0, 0, 1, 0};
}

void run_find_peaks(const vision::FindPeaks& op, const Call& call) {
  const Picture image(call, 0);
  double greatest = 0;
  const Array mask = call.read(1);
  const auto counts = [&](int64_t y, int64_t x) {
    return !mask.present() || mask.values[y * image.width + x] != 0;
  };
  for_each_index({image.height, image.width}, [&](const Dims& at) {
    if (counts(at[0], at[1])) greatest = std::max(greatest, image(at[0], at[1]));
  });
  const float limit = op.quality > 0
                          ? std::max(op.threshold, static_cast<float>(greatest) * op.quality)
                          : op.threshold;
  std::vector<KeyPoint> peaks;
  for (int64_t y = image.height - 2; y > 0; --y) {
    for (int64_t x = image.width - 2; x > 0; --x) {
      bool is_peak = counts(y, x) && image(y, x) > limit;
      for (int i = 0; i < 9; ++i) is_peak &= image(y, x) >= image(y + i / 3 - 1, x + i % 3 - 1);
      if (is_peak) peaks.push_back(point_at(y, x, image(y, x)));
    }
  }
  std::stable_sort(peaks.begin(), peaks.end(),
                   [](const KeyPoint& a, const KeyPoint& b) { return a.strength > b.strength; });
  std::vector<KeyPoint> kept;
  for (const KeyPoint& peak : peaks) {
    const auto is_near = [&](const KeyPoint& other) {
      return std::pow(other.x - peak.x, 2) + std::pow(other.y - peak.y, 2) <
             std::pow(double{op.min_distance}, 2);
    };
    if (std::none_of(kept.begin(), kept.end(), is_near)) kept.push_back(peak);
  }
  write_keypoints(call, kept);
}

void run_fast_corners(const vision::FastCorners& op, const Call& call) {
  // A quarter turn on gives the circle's x.
  constexpr std::array circle = {0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1};
  const Picture image(call, 0);
  const Picture scores = image.mapped([&](int64_t y, int64_t x, int64_t) {
    double best = -1;
    if (!image.holds(y - 3, x - 3) || !image.holds(y + 3, x + 3)) return best;
    for_each_index({2, 16}, [&](const Dims& arc) {
      double least = 255;
      for (int64_t i = arc[1]; i < arc[1] + 9; ++i) {
        const double step = image(y + circle[i % 16], x + circle[(i + 4) % 16]) - image(y, x);
        least = std::min(least, arc[0] == 0 ? step : -step);
      }
      if (least > op.threshold) best = std::max(best, least - 1);
    });
    return best;
  });
  std::vector<KeyPoint> corners;
  for_each_index({image.height, image.width}, [&](const Dims& at) {
    const double score = scores(at[0], at[1]);
    bool stays = score >= 0;
    for (int i = 0; i < 9 && op.suppress; ++i) {
      stays &= score > (i == 4 ? 0 : scores(at[0] + i / 3 - 1, at[1] + i % 3 - 1));
    }
    if (stays) corners.push_back(point_at(at[0], at[1], score));
  });
  // The strongest come first, back in row order.
  std::stable_sort(corners.begin(), corners.end(),
                   [](const KeyPoint& a, const KeyPoint& b) { return a.strength > b.strength; });
  std::sort(
      corners.begin(), corners.begin() + std::min(op.capacity, std::ssize(corners)),
      [](const KeyPoint& a, const KeyPoint& b) { return std::tie(a.y, a.x) < std::tie(b.y, b.x); });
  write_keypoints(call, corners);
}

}  // namespace

Implementations feature_references() {
  return {meaning<vision::Canny, run_canny>(),
          meaning<vision::HarrisResponse, run_harris_response>(),
          meaning<vision::MinEigenvalue, run_min_eigenvalue>(),
          meaning<vision::FindPeaks, run_find_peaks>(),
          meaning<vision::FastCorners, run_fast_corners>()};
}

}  // namespace foveal::reference
