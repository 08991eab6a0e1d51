#include "cpu/engines/work_split.hpp"

#include <cmath>

#include "core/arithmetic.hpp"
#include "cpu/hardware.hpp"

namespace foveal::cpu {

namespace {

// Setting a task up, in nanoseconds.
constexpr double task_overhead = 100;

// Fewer rows would not repay fetching a chunk of weights, and more gain nothing.
constexpr int64_t min_band_rows = 56;
constexpr int64_t max_band_rows = 512;

}  // namespace

WorkSplit::WorkSplit(const WorkGrid& grid, int workers)
    : grid_(grid), bands_(ceil_div(grid.lines, std::max<int64_t>(grid.max_lines, 1))) {
  if (workers == 1) return;
  const int64_t fewest = bands_;
  double best = HUGE_VAL;
  for (int64_t bands = fewest; bands <= std::min(grid.lines, fewest + workers); ++bands) {
    for (int64_t parts = 1; parts <= std::min<int64_t>(grid.units, workers); ++parts) {
      const double time =
          static_cast<double>(ceil_div(grid.images * bands * parts, workers)) * cost(bands, parts);
      if (time >= best) continue;
      best = time;
      bands_ = bands;
      parts_ = parts;
    }
  }
}

int64_t WorkSplit::band_lines() const { return ceil_div(grid_.lines, bands_); }

double WorkSplit::cost(int64_t bands, int64_t parts) const {
  const auto lines = static_cast<double>(ceil_div(grid_.lines, bands));
  const auto units = static_cast<double>(ceil_div(grid_.units, parts));
  return task_overhead + lines * units * grid_.cell_cost + lines * grid_.line_cost +
         units * grid_.unit_cost;
}

int64_t rows_per_band(int64_t row_bytes, int64_t weight_bytes) {
  const int64_t cache = l2_cache_bytes();
  // Weights that do not stay in the cache are fetched again for each band, so bands grow.
  const int64_t budget = weight_bytes > cache / 2 ? cache / 8 * 5 : cache / 4;
  return std::clamp<int64_t>(budget / std::max<int64_t>(row_bytes, 1), min_band_rows,
                             max_band_rows);
}

}  // namespace foveal::cpu
