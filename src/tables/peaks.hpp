#pragma once

#include <span>

#include "foveal/vision/features.hpp"

namespace foveal {

struct Peak {
  float value;
  int32_t y;
  int32_t x;
  const Peak* next_in_cell = nullptr;
};

// The greedy pass of FindPeaks. A grid of cells finds the kept peaks that are near.
class PeakSpacer {
 public:
  PeakSpacer(const vision::FindPeaks& op, int64_t height, int64_t width);

  int64_t cells() const { return grid_.height * grid_.width; }
  // Writes the strongest that stay, as many as fit, and returns how many stay.
  int64_t keep(std::span<Peak> peaks, const Peak** cells, KeyPoint* points) const;

 private:
  bool has_neighbour(const Peak& peak, const Peak* const* cell) const;

  vision::FindPeaks op_;
  int64_t side_;
  Size2D grid_;
};

}  // namespace foveal
