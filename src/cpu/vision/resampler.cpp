#include "cpu/vision/resampler.hpp"

#include <cmath>

namespace foveal::cpu {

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
        stretch_(antialias ? std::max(step_, 1.0) : 1),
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
                                                   : stretch_) -
                         1e-9;
    return {whole_below(centre - reach) + 1, whole_below(centre + reach) + 1};
  }

  // Not yet normalised.
  double weight(double distance) const {
    const double d = std::abs(distance);
    switch (kind_) {
      case Kind::nearest: return 1;
      case Kind::bilinear: return stretch_ - d;
      case Kind::area: return std::min({(step_ + 1) / 2 - d, step_, 1.0});
      default: return d < 1 ? (1.25 * d - 2.25) * d * d + 1 : -0.75 * (d - 1) * (d - 2) * (d - 2);
    }
  }

 private:
  using Kind = vision::Interpolation;

  Kind kind_;
  double step_;
  double stretch_;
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

Resampler::Resampler(RowKernel& owner, const ImageShape& image, DataType type,
                     const vision::Resize& op, bool antialias)
    : kernels_(kernels_for<LinearKernels>(owner.isa())),
      type_(type),
      input_size_(image.row_size()),
      output_size_(op.size.width * image.channels),
      down_(op, image.height, op.size.height, antialias),
      line_(owner.reserve_line<float>(input_size_)),
      rows_(owner.reserve<const void*>(down_.taps, owner.workers())),
      row_weights_(owner.reserve<float>(down_.taps, owner.workers())) {
  const AxisTaps across(op, image.width, op.size.width, antialias);
  const int64_t lanes = lanes_of(owner.isa());
  offsets_.resize(round_up(output_size_, 4 * lanes));
  bases_.resize(offsets_.size() / lanes);
  weights_.resize(checked_multiply(std::ssize(offsets_), across.taps));
  int32_t span = 1;
  for (int64_t i = 0, x = 0, c = 0; i < output_size_; ++i) {
    const int64_t lane = i & (lanes - 1);
    if (lane == 0) bases_[i / lanes] = static_cast<int32_t>(across.first[x] * image.channels);
    offsets_[i] = static_cast<int32_t>(across.first[x] * image.channels + c) -
                  bases_[static_cast<uint32_t>(i) / static_cast<uint32_t>(lanes)];
    span = std::max(span, offsets_[i] + 1);
    for (int64_t t = 0; t < across.taps; ++t) {
      weights_[(i - lane) * across.taps + t * lanes + lane] = across.weights[x * across.taps + t];
    }
    if (++c == image.channels) c = 0, ++x;
  }
  across_ = {bases_.data(), offsets_.data(), weights_.data(), across.taps, image.channels, span};
}

double Resampler::row_cost() const {
  return 0.03 * static_cast<double>(input_size_ * down_.taps + 2 * output_size_ * across_.taps);
}

void Resampler::apply(const Band& band, RowSource source, int64_t y, const FloatFinish& finish,
                      void* out) const {
  const void** rows = band.own(rows_);
  float* weights = band.own(row_weights_);
  int64_t count = 0;
  for (int64_t t = 0; t < down_.taps; ++t) {
    weights[count] = down_.weights[y * down_.taps + t];
    if (weights[count] != 0) rows[count++] = source(down_.first[y] + t);
  }
  kernels_.sum_floats({rows, weights, count}, type_, {}, band.own(line_), input_size_);
  kernels_.resample(across_, band.own(line_), finish, out, output_size_);
}

}  // namespace foveal::cpu
