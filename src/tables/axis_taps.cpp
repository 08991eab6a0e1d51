#include "tables/axis_taps.hpp"

#include <cmath>

#include "core/arithmetic.hpp"
#include "core/window.hpp"
#include "ops/vision/image.hpp"

namespace foveal {

namespace {

// std::floor is a call where SSE4 may not be assumed.
int64_t whole_below(double value) {
  const auto truncated = static_cast<int64_t>(value);
  return truncated - (value < static_cast<double>(truncated) ? 1 : 0);
}

class AxisFilter {
 public:
  AxisFilter(const vision::Resize& op, int64_t input, int64_t output, bool antialias)
      : kind_(op.interpolation),
        // The reciprocal decides OpenCV's nearest pixel where a position is whole.
        step_(1 / (static_cast<double>(output) / static_cast<double>(input))),
        filter_scale_(antialias ? std::max(step_, 1.0) : 1),
        sampling_(op.sampling.value_or(kind_ == Kind::nearest ? vision::Sampling::top_left
                                                              : vision::Sampling::center)),
        last_input_(static_cast<double>(input - 1)),
        last_output_(static_cast<double>(std::max<int64_t>(output - 1, 1))) {}

  double position(int64_t index) const {
    const auto i = static_cast<double>(index);
    if (sampling_ == vision::Sampling::align_corners) return i * last_input_ / last_output_;
    return sampling_ == vision::Sampling::center ? (i + 0.5) * step_ - 0.5 : i * step_;
  }

  // The pixels that may have weight. What would round to nothing is left out.
  Window support(double centre) const {
    if (kind_ == Kind::nearest) {
      const int64_t pixel =
          whole_below(centre + (sampling_ == vision::Sampling::top_left ? 0 : 0.5));
      return {pixel, pixel + 1};
    }
    const double reach = (kind_ == Kind::area      ? (step_ + 1) / 2
                          : kind_ == Kind::bicubic ? 2
                                                   : filter_scale_) -
                         1e-9;
    return {whole_below(centre - reach) + 1, whole_below(centre + reach) + 1};
  }

  // Not yet normalised.
  double weight(double distance) const {
    const double d = std::abs(distance);
    switch (kind_) {
      case Kind::nearest: return 1;
      case Kind::bilinear: return filter_scale_ - d;
      case Kind::area: return std::min({(step_ + 1) / 2 - d, step_, 1.0});
      default: return d < 1 ? (1.25 * d - 2.25) * d * d + 1 : -0.75 * (d - 1) * (d - 2) * (d - 2);
    }
  }

 private:
  using Kind = vision::Interpolation;

  Kind kind_;
  double step_;
  double filter_scale_;
  vision::Sampling sampling_;
  double last_input_;
  double last_output_;
};

}  // namespace

AxisTaps::AxisTaps(const vision::Resize& op, int64_t input, int64_t output, bool antialias)
    : first(output) {
  const AxisFilter filter(op, input, output, antialias);
  for (int64_t i = 0; i < output; ++i) {
    taps = std::max(taps, filter.support(filter.position(i)).size());
  }
  taps = std::min(taps, input);
  weights.resize(checked_multiply(taps, output));
  for (int64_t i = 0; i < output; ++i) {
    const double centre = filter.position(i);
    Window support = filter.support(centre);
    if (antialias) support = {std::max<int64_t>(support.begin, 0), std::min(support.end, input)};
    first[i] = static_cast<int32_t>(std::clamp<int64_t>(support.begin, 0, input - taps));
    const auto weight = [&](int64_t pixel) {
      return filter.weight(static_cast<double>(pixel) - centre);
    };
    double total = 0;
    for (int64_t pixel = support.begin; pixel < support.end; ++pixel) total += weight(pixel);
    const double scale = 1 / total;
    for (int64_t pixel = support.begin; pixel < support.end; ++pixel) {
      weights[i * taps + std::clamp<int64_t>(pixel, 0, input - 1) - first[i]] +=
          static_cast<float>(weight(pixel) * scale);
    }
  }
}

bool halves_image(const vision::Resize& op, const TensorInfo& image) {
  const ops::ImageShape shape(image);
  return shape.height == 2 * op.size.height && shape.width == 2 * op.size.width &&
         op.sampling.value_or(vision::Sampling::center) == vision::Sampling::center &&
         (op.interpolation == vision::Interpolation::bilinear ||
          op.interpolation == vision::Interpolation::area);
}

}  // namespace foveal
