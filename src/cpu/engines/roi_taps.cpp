#include "cpu/engines/roi_taps.hpp"

#include <cmath>

namespace foveal::cpu {

RoiAxis::RoiAxis(const RoiAlign& op, int64_t bins, int64_t size)
    : convention_(op.convention),
      mode_(op.mode),
      sampling_ratio_(op.sampling_ratio),
      bins_(bins),
      size_(size) {}

int64_t RoiAxis::max_taps() const {
  // Adaptive samples are over half a pixel apart, and a clamped bin may overlap its neighbour.
  const int64_t samples =
      sampling_ratio_ > 0 ? bins_ * sampling_ratio_ : 4 * (size_ + 2) + 4 * bins_;
  return 2 * samples + 2 * bins_;
}

Tap* RoiAxis::add_bin(double start, double step, double grid, Tap* begin) const {
  Tap* end = begin;
  const bool averages = mode_ == RoiMode::average;
  const auto add = [&](int64_t index, double weight) {
    if (averages) {
      if (weight == 0) return;
      // Samples ascend, so a pixel that is already listed is one of the last two.
      for (Tap* tap = end - std::min<int64_t>(end - begin, 2); tap != end; ++tap) {
        if (tap->index != index) continue;
        tap->weight += static_cast<float>(weight);
        return;
      }
    }
    *end++ = {static_cast<int32_t>(index), static_cast<float>(weight)};
  };
  const auto limit = static_cast<double>(size_);
  const bool clamps = convention_ == RoiConvention::clamped_bins;
  const double share = averages ? 1 / grid : 1;

  // Only samples near the map are visited. The rest count as 0, or as the last pixel if clamped.
  const double skipped =
      sampling_ratio_ > 0 ? 0 : std::clamp(std::floor((-2 - start) / step), 0.0, grid);
  const double origin = skipped > 0 ? std::max(start + skipped * step, -4.0) : start;
  double visited = 0;
  bool outside = skipped > 0;
  for (; visited < grid - skipped; ++visited) {
    const double position = origin + (visited + 0.5) * step;
    if (position > limit) break;
    if (position < -1) {
      outside = true;
      continue;
    }
    const double inside = std::clamp(position, 0.0, limit - 1);
    const auto low = static_cast<int64_t>(inside);
    const double fraction = inside - static_cast<double>(low);
    add(low, (1 - fraction) * share);
    add(std::min(low + 1, size_ - 1), fraction * share);
  }
  const double beyond = grid - skipped - visited;
  if (beyond > 0 && clamps) add(size_ - 1, averages ? beyond * share : 1);
  if (!averages && (outside || beyond > 0)) add(end == begin ? 0 : begin->index, 0);
  return end;
}

Window RoiAxis::build(float low, float high, Tap* taps, int64_t first, int64_t* bounds) const {
  const float shift = convention_ == RoiConvention::half_pixel ? 0.5f : 0;
  const float origin = low - shift;
  const float side = (high - shift) - origin;
  const float bin_size = (shift == 0 ? std::max(side, 1.0f) : side) / static_cast<float>(bins_);
  const double grid = sampling_ratio_ > 0 ? sampling_ratio_ : std::ceil(double{bin_size});
  Tap* next = taps + first;
  for (int64_t bin = 0; bin < bins_; ++bin) {
    bounds[bin] = next - taps;
    double start = origin + static_cast<double>(bin) * bin_size;
    if (convention_ == RoiConvention::clamped_bins) {
      if (start >= static_cast<double>(size_) || start + bin_size <= 0) continue;
      start = std::max(start, 0.0);
    }
    // The samples of an inverted bin are those of the same bin the right way round.
    if (grid >= 1) {
      next = add_bin(start + std::min(bin_size, 0.0f), std::abs(bin_size) / grid, grid, next);
    }
  }
  bounds[bins_] = next - taps;
  Window touched{size_, 0};
  for (const Tap* tap = taps + first; tap != next; ++tap) {
    touched = {std::min<int64_t>(touched.begin, tap->index),
               std::max<int64_t>(touched.end, tap->index + 1)};
  }
  return touched;
}

}  // namespace foveal::cpu
