#include "cpu/vision/separable.hpp"

#include <bit>
#include <cmath>
#include <numeric>

namespace foveal::cpu {

namespace {

double sum_of(const ops::Taps& taps) { return std::accumulate(taps.begin(), taps.end(), 0.0); }

// The sum of the magnitudes, or ∞ unless all are whole.
double whole_gain(const ops::Taps& taps) {
  double gain = 0;
  for (const double tap : taps) gain += tap == std::floor(tap) ? std::abs(tap) : HUGE_VAL;
  return gain;
}

bool divides_256(double sum) { return std::fmod(256, sum) == 0; }

}  // namespace

std::optional<WordFinish> exact_mean(int64_t divisor) {
  if (divisor < 2 || divisor > 256) return std::nullopt;
  const auto unsigned_divisor = static_cast<uint64_t>(divisor);
  const int shift = std::has_single_bit(unsigned_divisor)
                        ? 0
                        : static_cast<int>(std::bit_width(unsigned_divisor)) - 1;
  const int64_t one = int64_t{1} << (16 + shift);
  const int64_t multiplier = ceil_div(one, divisor);
  if ((multiplier * divisor - one) * 256 * divisor >= one) return std::nullopt;
  return WordFinish{static_cast<uint16_t>(multiplier), static_cast<uint16_t>(divisor / 2), shift};
}

SeparableTaps SeparableTaps::mean(ops::Taps down, ops::Taps across) {
  for (ops::Taps* taps : {&down, &across}) {
    int64_t common = 0;
    for (const double tap : *taps) common = std::gcd(common, std::llround(tap));
    for (double& tap : *taps) tap /= static_cast<double>(common);
  }
  return {down, across, sum_of(down) * sum_of(across), 0, true};
}

std::optional<WordPlan> WordPlan::of(const SeparableTaps& taps, DataType from, DataType to) {
  if (from != DataType::u8) return std::nullopt;
  if (to == DataType::i16 && taps.divisor == 1 && taps.offset == 0 &&
      whole_gain(taps.down) <= 128 && whole_gain(taps.down) * whole_gain(taps.across) <= 128) {
    return WordPlan{};
  }
  if (to != DataType::u8 || !taps.is_mean || taps.divisor == 1) return std::nullopt;
  if (const std::optional<WordFinish> exact = exact_mean(std::llround(taps.divisor))) {
    return WordPlan{*exact};
  }
  if (!divides_256(sum_of(taps.down)) || !divides_256(sum_of(taps.across))) return std::nullopt;
  // Each product drops half of 1/256 on average.
  const auto dropped = static_cast<uint16_t>(std::min<size_t>(taps.across.size() / 2, 100));
  return WordPlan{{256, static_cast<uint16_t>(128 + dropped)}, true};
}

FloatFinish float_finish(DataType type, double divisor, double offset) {
  int exponent = 0;
  const bool divides = is_integer(type) && std::abs(std::frexp(divisor, &exponent)) != 0.5;
  return {type, divides ? 1 : static_cast<float>(1 / divisor),
          divides ? static_cast<float>(divisor) : 1, static_cast<float>(offset)};
}

SeparableFilter::Pass::Pass(const ops::Taps& taps, double total) {
  const double scale = total == 0 ? 1 : total / sum_of(taps);
  for (int64_t i = 0; i < std::ssize(taps); ++i) {
    const double tap = taps[i] * scale;
    if (tap == 0 && (!offsets.empty() || i + 1 < std::ssize(taps))) continue;
    offsets.push_back(i - std::ssize(taps) / 2);
    floats.push_back(static_cast<float>(tap));
    words.push_back(static_cast<uint16_t>(std::lround(std::clamp(tap, -65535.0, 65535.0))));
    sum += tap;
    if (tap != 1) product = total == 65536 ? WordProduct::high : WordProduct::low;
  }
}

SeparableFilter::SeparableFilter(RowKernel& owner, const ImageShape& image, DataType from,
                                 DataType to, const SeparableTaps& taps, Edges edges)
    : kernels_(kernels_for<LinearKernels>(owner.isa())),
      size_(image.row_size()),
      from_(from),
      plan_(WordPlan::of(taps, from, to)),
      finish_(float_finish(to, taps.divisor,
                           taps.is_mean && is_integer(to) ? 0.25 / taps.divisor : taps.offset)),
      down_(taps.down, plan_ && plan_->is_approximate ? 256 : 0),
      across_(taps.across, plan_ && plan_->is_approximate ? 65536 : 0),
      rows_(owner, image, from, down_.offsets, edges),
      line_(owner, 1, image.width, image.channels,
            !plan_                        ? DataType::f32
            : plan_->finish.keeps_words() ? DataType::i16
                                          : DataType::u16,
            std::ssize(taps.across), edges_of_sums(edges)),
      shifted_(owner.reserve<const void*>(std::ssize(across_.offsets), owner.workers())) {}

Edges SeparableFilter::edges_of_sums(Edges edges) const {
  edges.value = edges.value_as(from_) * down_.sum;
  return edges;
}

void SeparableFilter::apply(const Band& band, RowSource source, int64_t y, void* out) const {
  std::byte* line = line_.at(band);
  const void** shifted = band.own(shifted_);
  const int64_t taps = std::ssize(across_.offsets);
  for (int64_t i = 0; i < taps; ++i) shifted[i] = line + across_.offsets[i] * line_.pixel_bytes();
  const void* const* rows = rows_.around(band, source, y);
  if (plan_) {
    kernels_.sum_bytes({rows, down_.words.data(), rows_.size()}, down_.product,
                       reinterpret_cast<uint16_t*>(line), size_);
    line_.pad(line);
    kernels_.sum_words({shifted, across_.words.data(), taps}, across_.product, plan_->finish, out,
                       size_);
  } else {
    kernels_.sum_floats({rows, down_.floats.data(), rows_.size()}, from_, {}, line, size_);
    line_.pad(line);
    kernels_.sum_floats({shifted, across_.floats.data(), taps}, DataType::f32, finish_, out, size_);
  }
}

GradientFilter::GradientFilter(RowKernel& owner, const ImageShape& image, DataType from,
                               DataType to, const ops::GradientTaps& taps, Edges edges,
                               double divisor)
    : kernels_(kernels_for<LinearKernels>(owner.isa())),
      image_(image),
      smoothing_(taps.across.size() == 1 ? ops::Taps{0, 1, 0} : taps.across) {
  if (from == DataType::u8 && to == DataType::i16 && smoothing_.size() == 3 && divisor == 1) {
    window_.emplace(owner, image, from, Size2D{3, 3}, edges);
  } else {
    filters_.emplace_back(owner, image, from, to, SeparableTaps{taps.across, taps.along, divisor},
                          edges);
    filters_.emplace_back(owner, image, from, to, SeparableTaps{taps.along, taps.across, divisor},
                          edges);
  }
}

void GradientFilter::forget(const Band& band) const {
  if (window_) window_->forget(band);
}

void GradientFilter::apply(const Band& band, RowSource source, int64_t y, void* dx,
                           void* dy) const {
  if (!window_) {
    filters_[0].apply(band, source, y, dx);
    filters_[1].apply(band, source, y, dy);
    return;
  }
  const void* const* lines = window_->around_copies(band, y, source);
  const auto line = [&](int i) { return static_cast<const uint8_t*>(lines[i]); };
  kernels_.gradient3({line(0), line(1), line(2)}, image_.channels,
                     static_cast<int16_t>(smoothing_[0]), static_cast<int16_t>(smoothing_[1]),
                     static_cast<int16_t*>(dx), static_cast<int16_t*>(dy), image_.row_size());
}

}  // namespace foveal::cpu
