#include "tables/peaks.hpp"

#include <cmath>
#include <tuple>

namespace foveal {

PeakSpacer::PeakSpacer(const vision::FindPeaks& op, int64_t height, int64_t width)
    : op_(op),
      side_(std::max<int64_t>(std::llround(std::ceil(op.min_distance)), 8)),
      grid_{height / side_ + 3, width / side_ + 3} {}

int64_t PeakSpacer::keep(std::span<Peak> peaks, const Peak** cells, KeyPoint* points) const {
  std::sort(peaks.begin(), peaks.end(), [](const Peak& a, const Peak& b) {
    return std::tie(a.value, a.y, a.x) > std::tie(b.value, b.y, b.x);
  });
  std::fill_n(cells, grid_.height * grid_.width, nullptr);
  int64_t count = 0;
  for (Peak& peak : peaks) {
    const Peak** cell = cells + (peak.y / side_ + 1) * grid_.width + peak.x / side_ + 1;
    if (op_.min_distance > 1 && has_neighbour(peak, cell)) continue;
    peak.next_in_cell = std::exchange(*cell, &peak);
    if (count < op_.capacity) points[count] = {peak.x, peak.y, peak.value, 0, 0, 1, 0};
    ++count;
  }
  return count;
}

bool PeakSpacer::has_neighbour(const Peak& peak, const Peak* const* cell) const {
  for (int64_t i = 0; i < 9; ++i) {
    for (const Peak* other = cell[(i / 3 - 1) * grid_.width + i % 3 - 1]; other != nullptr;
         other = other->next_in_cell) {
      const double down = other->y - peak.y;
      const double across = other->x - peak.x;
      if (down * down + across * across < double{op_.min_distance} * op_.min_distance) return true;
    }
  }
  return false;
}

}  // namespace foveal
