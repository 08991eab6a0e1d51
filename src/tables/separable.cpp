#include "tables/separable.hpp"

#include <bit>
#include <cmath>
#include <numeric>

#include "core/arithmetic.hpp"

namespace foveal {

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

SeparablePlan::Pass::Pass(const ops::Taps& taps, double total) {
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

SeparableTaps separable_taps(const vision::BoxBlur& op, DataType /*type*/) {
  return SeparableTaps::mean(ops::Taps(op.size.height, 1), ops::Taps(op.size.width, 1));
}

SeparableTaps separable_taps(const vision::GaussianBlur& op, DataType type) {
  const Size2D size = ops::gaussian_size(op, type);
  SeparableTaps taps{ops::gaussian_taps(size.height, op.sigma, type),
                     ops::gaussian_taps(size.width, op.sigma, type)};
  if (type != DataType::u8) return taps;
  for (ops::Taps* axis : {&taps.down, &taps.across}) {
    for (double& tap : *axis) tap *= 256;
  }
  return SeparableTaps::mean(taps.down, taps.across);
}

SeparableTaps separable_taps(const vision::Filter& op, DataType /*type*/) {
  const std::vector<double>& values = op.taps.values;
  const int64_t width = op.taps.size.width;
  const auto largest = std::max_element(
      values.begin(), values.end(), [](double a, double b) { return std::abs(a) < std::abs(b); });
  const int64_t pivot = largest - values.begin();
  if (*largest == 0) return {{0}, {0}, op.divisor, op.offset};
  ops::Taps across(largest - pivot % width, largest - pivot % width + width);
  // Whole taps get whole factors, whose sums are exact.
  const auto is_whole = [](double tap) { return tap == std::floor(tap) && std::abs(tap) < 1e9; };
  const auto common = [](int64_t so_far, double tap) {
    return std::gcd(so_far, std::llround(tap));
  };
  const double unit =
      std::all_of(across.begin(), across.end(), is_whole)
          ? static_cast<double>(std::accumulate(across.begin(), across.end(), int64_t{0}, common))
          : *largest;
  for (double& tap : across) tap /= unit;
  ops::Taps down;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (i % width == 0) down.push_back(values[i + pivot % width] / across[pivot % width]);
    if (std::abs(down.back() * across[i % width] - values[i]) > 0x1p-22 * std::abs(values[i])) {
      return {};
    }
  }
  return {down, across, op.divisor, op.offset};
}

SeparablePlan::SeparablePlan(const SeparableTaps& taps, DataType from, DataType to)
    : words(WordPlan::of(taps, from, to)),
      finish(float_finish(to, taps.divisor,
                          taps.is_mean && is_integer(to) ? 0.25 / taps.divisor : taps.offset)),
      down(taps.down, words && words->is_approximate ? 256 : 0),
      across(taps.across, words && words->is_approximate ? 65536 : 0) {}

}  // namespace foveal
