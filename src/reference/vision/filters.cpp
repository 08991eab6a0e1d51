#include "ops/vision/taps.hpp"
#include "reference/vision/picture.hpp"

namespace foveal::reference {

namespace {

// Calls `visit(entry, pixel)` for each entry of a grid around a pixel.
void for_each_tap(const vision::Grid& grid, const Picture& image, int64_t y, int64_t x,
                  int64_t channel, FunctionRef<void(double, double)> visit) {
  const auto [height, width] = grid.size;
  for (int64_t i = 0; i < height * width; ++i) {
    if (grid.values[i] == 0) continue;
    visit(grid.values[i], image(y + i / width - height / 2, x + i % width - width / 2, channel));
  }
}

void run_box_blur(const vision::BoxBlur& op, const Call& call) {
  const Picture image(call, 0, op.border, op.border_value);
  const ops::Taps down(op.size.height, 1);
  const ops::Taps across(op.size.width, 1);
  const auto area = static_cast<double>(down.size() * across.size());
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) {
    return half_up(call, image.weighted(down, across, y, x, channel) / area);
  });
}

void run_gaussian_blur(const vision::GaussianBlur& op, const Call& call) {
  const Picture image(call, 0, op.border, op.border_value);
  const DataType type = call.output().type();
  const Size2D size = ops::gaussian_size(op, type);
  const ops::Taps down = ops::gaussian_taps(size.height, op.sigma, type);
  const ops::Taps across = ops::gaussian_taps(size.width, op.sigma, type);
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) {
    return half_up(call, image.weighted(down, across, y, x, channel));
  });
}

void run_filter(const vision::Filter& op, const Call& call) {
  const Picture image(call, 0, op.border, op.border_value);
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) {
    double sum = 0;
    for_each_tap(op.taps, image, y, x, channel,
                 [&](double tap, double pixel) { sum += tap * pixel; });
    return sum / op.divisor + op.offset;
  });
}

void run_gradient(const vision::Gradient& op, const Call& call) {
  const Picture image(call, 0, op.border, op.border_value);
  const ops::GradientTaps taps = ops::gradient_taps(op.size, op.kind);
  for (const size_t output : {0, 1}) {
    const auto derivative = [&](int64_t y, int64_t x, int64_t channel) {
      return output == 0 ? image.weighted(taps.across, taps.along, y, x, channel)
                         : image.weighted(taps.along, taps.across, y, x, channel);
    };
    write_pixels(call, derivative, output);
  }
}

void run_rank_filter(const vision::RankFilter& op, const Call& call) {
  using vision::RankKind;
  const Picture image =
      op.border || op.kind == RankKind::median
          ? Picture(call, 0, op.border.value_or(vision::Border::replicate), op.border_value)
          : Picture(call, 0, vision::Border::constant,
                    op.kind == RankKind::minimum ? HUGE_VAL : -HUGE_VAL);
  const vision::Grid mask = ops::mask_of(op);
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) {
    std::vector<double> pixels;
    for_each_tap(mask, image, y, x, channel,
                 [&](double, double pixel) { pixels.push_back(pixel); });
    std::stable_sort(pixels.begin(), pixels.end());
    if (op.kind == RankKind::median) return pixels[pixels.size() / 2];
    return op.kind == RankKind::minimum ? pixels.front() : pixels.back();
  });
}

void run_suppress_non_maxima(const vision::SuppressNonMaxima& op, const Call& call) {
  const Picture image(call, 0, op.border.value_or(vision::Border::constant),
                      op.border ? op.border_value : -HUGE_VAL);
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) {
    const double pixel = image(y, x, channel);
    for (int i = 0; i < 9; ++i) {
      const double other = image(y + i / 3 - 1, x + i % 3 - 1, channel);
      if (!(i <= 4 ? pixel >= other : pixel > other)) return 0.0;
    }
    return pixel;
  });
}

void run_bilateral_filter(const vision::BilateralFilter& op, const Call& call) {
  const Picture image(call, 0, op.border, op.border_value);
  const int64_t radius = ops::bilateral_radius(op);
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) {
    double sum = 0;
    double total = 0;
    for_each_index({2 * radius + 1, 2 * radius + 1}, [&](const Dims& tap) {
      const int64_t row = y + tap[0] - radius;
      const int64_t column = x + tap[1] - radius;
      const int64_t squared = (row - y) * (row - y) + (column - x) * (column - x);
      if (squared > radius * radius) return;
      double gap = 0;
      for (int64_t c = 0; c < image.channels; ++c) {
        gap += std::abs(image(row, column, c) - image(y, x, c)) / op.sigma_color;
      }
      const double weight = std::exp(
          -0.5 * (gap * gap + static_cast<double>(squared) / (op.sigma_space * op.sigma_space)));
      sum += weight * image(row, column, channel);
      total += weight;
    });
    return sum / total;
  });
}

}  // namespace

Implementations filter_references() {
  return {meaning<vision::BoxBlur, run_box_blur>(),
          meaning<vision::GaussianBlur, run_gaussian_blur>(),
          meaning<vision::Filter, run_filter>(),
          meaning<vision::Gradient, run_gradient>(),
          meaning<vision::BilateralFilter, run_bilateral_filter>(),
          meaning<vision::RankFilter, run_rank_filter>(),
          meaning<vision::SuppressNonMaxima, run_suppress_non_maxima>()};
}

}  // namespace foveal::reference
