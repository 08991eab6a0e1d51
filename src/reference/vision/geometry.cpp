#include "reference/vision/picture.hpp"

namespace foveal::reference {

namespace {

using vision::Interpolation;
using vision::Sampling;

double cubic_weight(double d) {
  return d < 1   ? 1.25 * d * d * d - 2.25 * d * d + 1
         : d < 2 ? -0.75 * d * d * d + 3.75 * d * d - 6 * d + 3
                 : 0;
}

// The pixels along one axis that make output `i`, with their weights.
std::vector<std::pair<int64_t, double>> resize_taps(const vision::Resize& op, int64_t index,
                                                    int64_t input, int64_t output) {
  const auto i = static_cast<double>(index);
  // The reciprocal decides OpenCV's nearest pixel where a position is whole.
  const double step = 1 / (static_cast<double>(output) / static_cast<double>(input));
  const bool nearest = op.interpolation == Interpolation::nearest;
  const Sampling sampling = op.sampling.value_or(nearest ? Sampling::top_left : Sampling::center);
  double position = sampling == Sampling::center ? (i + 0.5) * step - 0.5 : i * step;
  if (sampling == Sampling::align_corners) {
    position =
        i * static_cast<double>(input - 1) / static_cast<double>(std::max<int64_t>(output - 1, 1));
  }
  if (nearest) {
    return {{static_cast<int64_t>(position + (sampling == Sampling::top_left ? 0 : 0.5)), 1}};
  }
  std::vector<std::pair<int64_t, double>> taps;
  const auto reach = static_cast<int64_t>(step) + 3;
  for (int64_t pixel = std::llround(position) - reach; pixel <= std::llround(position) + reach;
       ++pixel) {
    const auto p = static_cast<double>(pixel);
    const double d = std::abs(p - position);
    double weight = std::max(1 - d, 0.0);
    if (op.interpolation == Interpolation::area) {
      weight = std::max(std::min(p + 1, (i + 1) * step) - std::max(p, i * step), 0.0) / step;
    } else if (op.interpolation == Interpolation::bicubic) {
      weight = cubic_weight(d);
    }
    if (weight != 0) taps.emplace_back(pixel, weight);
  }
  return taps;
}

void run_resize_image(const vision::Resize& op, const Call& call) {
  const Picture image(call, 0);
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) {
    const auto columns = resize_taps(op, x, image.width, op.size.width);
    double sum = 0;
    for (const auto& [row, down] : resize_taps(op, y, image.height, op.size.height)) {
      for (const auto& [column, across] : columns) {
        sum += down * across * image(row, column, channel);
      }
    }
    return sum;
  });
}

// Coordinates stop at 2^22, and NaN is as far out as the most negative.
double sample(const Picture& image, Interpolation interpolation, double y, double x,
              int64_t channel) {
  const auto limited = [](double value) {
    return value > -0x1p22 ? std::min(value, 0x1p22) : -0x1p22;
  };
  y = limited(y);
  x = limited(x);
  if (interpolation == Interpolation::nearest) {
    return image(std::llrint(y), std::llrint(x), channel);
  }
  if (interpolation == Interpolation::bilinear) return image.bilinear(y, x, channel);
  const auto taps = [](double place) {
    const double share = place - std::floor(place);
    return std::vector{cubic_weight(1 + share), cubic_weight(share), cubic_weight(1 - share),
                       cubic_weight(2 - share)};
  };
  return image.weighted(taps(y), taps(x), std::llround(std::floor(y)) + 1,
                        std::llround(std::floor(x)) + 1, channel);
}

void run_warp(const vision::Warp& op, const Call& call) {
  const Picture image(call, 0, op.border, op.border_value);
  std::vector<double> m = call.read(1).values;
  if (m.size() == 6) m.insert(m.end(), {0, 0, 1});
  for (const double entry : m) expect(std::isfinite(entry), "matrix", "finite numbers", entry);
  const auto determinant = [](const std::vector<double>& a) {
    return a[0] * (a[4] * a[8] - a[5] * a[7]) - a[1] * (a[3] * a[8] - a[5] * a[6]) +
           a[2] * (a[3] * a[7] - a[4] * a[6]);
  };
  expect(op.inverse || determinant(m) != 0, "matrix", "one that has an inverse", "a singular one");
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) {
    const std::array<double, 3> target = {static_cast<double>(x), static_cast<double>(y), 1};
    std::array<double, 3> source{};
    for (size_t i = 0; i < 3; ++i) {
      // Cramer's rule, less the divisor that all three share.
      std::vector<double> replaced = m;
      for (size_t j = 0; j < 3; ++j) {
        replaced[3 * j + i] = target[j];
        source[i] += m[3 * i + j] * target[j];
      }
      if (!op.inverse) source[i] = determinant(replaced);
    }
    return sample(image, op.interpolation, source[1] / source[2], source[0] / source[2], channel);
  });
}

void run_remap(const vision::Remap& op, const Call& call) {
  const Picture image(call, 0, op.border, op.border_value);
  const Picture map_x(call, 1);
  const Picture map_y(call, 2);
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) {
    return sample(image, op.interpolation, map_y(y, x), map_x(y, x), channel);
  });
}

const std::vector<double> binomial = {1, 4, 6, 4, 1};

void run_pyramid_down(const vision::PyramidDown& op, const Call& call) {
  const Picture image(call, 0, op.border, op.border_value);
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) {
    return half_up(call, image.weighted(binomial, binomial, 2 * y, 2 * x, channel) / 256);
  });
}

// Blurs the image with zeros between its pixels, reflecting that at its borders.
void run_pyramid_up(const vision::PyramidUp& /*op*/, const Call& call) {
  const Picture image(call, 0);
  write_pixels(call, [&](int64_t y, int64_t x, int64_t channel) {
    double sum = 0;
    for_each_index({5, 5}, [&](const Dims& tap) {
      const int64_t row = std::abs(y + tap[0] - 2);
      const int64_t column = std::abs(x + tap[1] - 2);
      if (row % 2 != 0 || column % 2 != 0) return;
      sum += binomial[tap[0]] * binomial[tap[1]] * image(row / 2, column / 2, channel);
    });
    return half_up(call, sum / 64);
  });
}

}  // namespace

Implementations geometry_references() {
  return {meaning<vision::Resize, run_resize_image>(), meaning<vision::Warp, run_warp>(),
          meaning<vision::Remap, run_remap>(), meaning<vision::PyramidDown, run_pyramid_down>(),
          meaning<vision::PyramidUp, run_pyramid_up>()};
}

}  // namespace foveal::reference
