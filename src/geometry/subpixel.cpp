// Around a corner, each gradient is at right angles to the line from the corner, or is 0. The place
// that suits a window's gradients best solves a 2×2 system, and the window then moves there.

#include <cfloat>
#include <cmath>
#include <cstring>

#include "core/arithmetic.hpp"
#include "foveal/vision/corners.hpp"
#include "geometry/plane.hpp"
#include "geometry/points.hpp"
#include "ops/vision/image.hpp"

namespace foveal::vision {

namespace {

// The widest that every CPU has.
using Float4 = float __attribute__((vector_size(16)));

Float4 load_float4(const float* from) {
  Float4 values;
  std::memcpy(&values, from, sizeof values);
  return values;
}

double sum_of(Float4 values) { return double{values[0]} + values[1] + values[2] + values[3]; }

class CornerRefiner {
 public:
  using Place = std::array<double, 2>;

  CornerRefiner(const Tensor& image, const CornerRefinement& options)
      : image_(image),
        options_(options),
        half_{options.window.height / 2, options.window.width / 2},
        columns_(round_up(options.window.width, 4)),
        patch_{options.window.height + 3, columns_ + 4},
        weights_(options.window.height * columns_),
        pixels_(patch_.height * patch_.width + 1),
        shifted_((patch_.height - 1) * patch_.width) {
    const auto bell = [](int64_t offset, int64_t half) {
      const float share = static_cast<float>(offset) / static_cast<float>(half);
      return std::exp(-share * share);
    };
    for (int64_t y = -half_.height; y <= half_.height; ++y) {
      for (int64_t x = -half_.width; x <= half_.width; ++x) {
        if (2 * std::abs(y) < options.zero_zone.height &&
            2 * std::abs(x) < options.zero_zone.width) {
          continue;
        }
        weights_[(y + half_.height) * columns_ + x + half_.width] =
            bell(y, half_.height) * bell(x, half_.width);
      }
    }
  }

  Place refined(const Place& start) {
    Place place = start;
    for (int i = 0; i < options_.iterations; ++i) {
      sample_around(place);
      const auto [dx, dy] = step();
      // NaN is not inside either.
      if (!is_inside({place[0] + dx, place[1] + dy})) break;
      place = {place[0] + dx, place[1] + dy};
      if (dx * dx + dy * dy <= options_.epsilon * options_.epsilon) break;
    }
    const bool has_left = std::abs(place[0] - start[0]) > static_cast<double>(half_.width) ||
                          std::abs(place[1] - start[1]) > static_cast<double>(half_.height);
    return has_left ? start : place;
  }

 private:
  bool is_inside(const Place& place) const {
    return place[0] >= 0 && place[0] < static_cast<double>(image_.size().width) && place[1] >= 0 &&
           place[1] < static_cast<double>(image_.size().height);
  }

  // The window, and one more pixel on each side.
  void sample_around(const Place& place) {
    // Truncating rounds down, since a place is above −1.
    const std::array whole = {static_cast<int64_t>(place[0] + 1) - 1,
                              static_cast<int64_t>(place[1] + 1) - 1};
    if (whole != loaded_) {
      const int64_t top = whole[1] - half_.height - 1;
      const int64_t left = whole[0] - half_.width - 1;
      if (image_.tensor().type() == DataType::u8) {
        image_.copy_patch<uint8_t>(top, left, patch_, pixels_.data());
      } else {
        image_.copy_patch<float>(top, left, patch_, pixels_.data());
      }
      loaded_ = whole;
    }
    const auto across = static_cast<float>(place[0] - static_cast<double>(whole[0]));
    const auto down = static_cast<float>(place[1] - static_cast<double>(whole[1]));
    const float shares[] = {(1 - across) * (1 - down), across * (1 - down), (1 - across) * down,
                            across * down};
    const float* upper = pixels_.data();
    const float* lower = upper + patch_.width;
    float* out = shifted_.data();
    for (size_t i = 0; i < shifted_.size(); ++i) {
      out[i] = (upper[i] * shares[0] + upper[i + 1] * shares[1]) +
               (lower[i] * shares[2] + lower[i + 1] * shares[3]);
    }
  }

  // NaN where the gradients decide nothing.
  Place step() const {
    Float4 sums[5] = {};
    for (int64_t row = 0; row < options_.window.height; ++row) {
      const auto y = static_cast<float>(row - half_.height);
      Float4 x = Float4{0, 1, 2, 3} - static_cast<float>(half_.width);
      for (int64_t column = 0; column < columns_; column += 4, x += 4) {
        const float* at = &shifted_[(row + 1) * patch_.width + column + 1];
        const Float4 dx = load_float4(at + 1) - load_float4(at - 1);
        const Float4 dy = load_float4(at + patch_.width) - load_float4(at - patch_.width);
        const Float4 weight = load_float4(&weights_[row * columns_ + column]);
        const Float4 along = dx * x + dy * y;
        sums[0] += weight * dx * dx;
        sums[1] += weight * dx * dy;
        sums[2] += weight * dy * dy;
        sums[3] += weight * dx * along;
        sums[4] += weight * dy * along;
      }
    }
    const double xx = sum_of(sums[0]);
    const double xy = sum_of(sums[1]);
    const double yy = sum_of(sums[2]);
    const double determinant = xx * yy - xy * xy;
    // On a straight edge, nothing but rounding is left of it.
    if (!(determinant > 8 * FLT_EPSILON * xx * yy)) return {NAN, NAN};
    return {(yy * sum_of(sums[3]) - xy * sum_of(sums[4])) / determinant,
            (xx * sum_of(sums[4]) - xy * sum_of(sums[3])) / determinant};
  }

  geometry::Plane image_;
  CornerRefinement options_;
  Size2D half_;
  // The window's, in whole vectors. Those past its side have no weight.
  int64_t columns_;
  Size2D patch_;
  std::vector<float> weights_;
  std::vector<float> pixels_;
  std::vector<float> shifted_;
  // The pixel that pixels_ lie around.
  std::array<int64_t, 2> loaded_ = {INT64_MIN, INT64_MIN};
};

void expect_refinement(const CornerRefinement& options) {
  const auto is_odd = [](Size2D size) { return size.height % 2 == 1 && size.width % 2 == 1; };
  ops::expect_sides(options.window, 3, 255, "window");
  expect(is_odd(options.window), "window", "odd sides", options.window);
  const Size2D zone = options.zero_zone;
  expect((zone.height == 0 && zone.width == 0) ||
             (is_odd(zone) && zone.height < options.window.height &&
              zone.width < options.window.width),
         "zero_zone", "0, or odd sides below the window's", zone);
  ops::expect_between(options.iterations, 1, 10000, "iterations");
  ops::expect_between(options.epsilon, 0, HUGE_VAL, "epsilon");
}

}  // namespace

Tensor refine_corners(const Tensor& image, const PointList& corners,
                      const CornerRefinement& options) {
  return in_context("vision.refine_corners", [&] {
    const ops::ImageShape shape = ops::expect_one_channel(image.info(), ops::u8_or_f32);
    expect_refinement(options);
    const auto starts = geometry::points_inside(corners, {shape.height, shape.width}, "corners");
    CornerRefiner refiner(image, options);
    Tensor result({DataType::f32, {std::ssize(starts), 2}});
    auto* out = result.data<float>();
    for (const CornerRefiner::Place& start : starts) {
      for (const double coordinate : refiner.refined(start)) {
        *out++ = static_cast<float>(coordinate);
      }
    }
    return result;
  });
}

}  // namespace foveal::vision
