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

constexpr int64_t pieces_per_worker = 4;
constexpr double least_piece_cost = 2500;

// More of them can only even out the bands.
constexpr int64_t tried_rounds = 3;

int64_t fewest_bands(const WorkGrid& grid) {
  return ceil_div(grid.lines, std::max<int64_t>(grid.max_lines, 1));
}

}  // namespace

WorkSplit::WorkSplit(const WorkGrid& grid, int workers)
    : grid_(grid), workers_(workers), bands_(fewest_bands(grid)) {
  if (workers == 1) return;
  const int64_t fewest = bands_;
  double best = HUGE_VAL;
  for (int64_t parts = 1; parts <= std::min<int64_t>(grid.units, workers); ++parts) {
    // For a number of rounds, the most bands are the fastest.
    const int64_t least_rounds = ceil_div(grid.images * fewest * parts, workers);
    for (int64_t rounds = least_rounds; rounds < least_rounds + tried_rounds; ++rounds) {
      const int64_t most = std::min(rounds * workers / (grid.images * parts), grid.lines);
      const int64_t bands = ceil_div(grid.lines, ceil_div(grid.lines, most));
      const double time =
          static_cast<double>(ceil_div(grid.images * bands * parts, workers)) * cost(bands, parts);
      if (time >= best) continue;
      best = time;
      bands_ = bands;
      parts_ = parts;
    }
  }
  cut_into_pieces();
}

void WorkSplit::cut_into_pieces() {
  const int64_t wanted = std::min(ceil_div(pieces_per_worker * workers_, tasks()),
                                  static_cast<int64_t>(cost(bands_, parts_) / least_piece_cost));
  const auto at_most = [](int64_t count, int64_t most) {
    return std::max<int64_t>(std::min(count, most), 1);
  };
  const int64_t units = grid_.units / parts_;
  const int64_t most_by_lines = grid_.lines / bands_ / grid_.least_lines;
  const int64_t most_by_units = units / grid_.least_units;
  // Pieces of lines each read all the task's weights, and those of units all its lines.
  if (static_cast<double>(units) * grid_.unit_cost < fetch_cost(l2_cache_bytes() / 16)) {
    line_pieces_ = at_most(wanted, most_by_lines);
    unit_pieces_ = at_most(wanted / line_pieces_, most_by_units);
  } else {
    unit_pieces_ = at_most(wanted, most_by_units);
    const bool stay_cached =
        static_cast<double>(units) * grid_.unit_cost < fetch_cost(l2_cache_bytes() / 2);
    line_pieces_ = stay_cached ? at_most(wanted / unit_pieces_, most_by_lines) : 1;
  }
}

WorkSplit::Task WorkSplit::piece(int64_t index) const {
  const auto take_part = [&](Window whole, int64_t count, int64_t& number) {
    if (count == 1) return whole;
    const int64_t own = number % count;
    number /= count;
    return whole.part(own, count);
  };
  int64_t task = index / (line_pieces_ * unit_pieces_);
  const Window units = take_part(take_part({0, grid_.units}, parts_, task), unit_pieces_, index);
  const Window lines = take_part(take_part({0, grid_.lines}, bands_, task), line_pieces_, index);
  return {task, lines, units};
}

int64_t WorkSplit::most_lines() const { return ceil_div(grid_.lines, fewest_bands(grid_)); }

Window WorkSplit::first_units(const Executor& executor, int worker) const {
  const WorkSplit split = among(executor);
  const int64_t first = Window{0, split.pieces()}.part(worker, worker_count(executor)).begin;
  const int64_t last = first - first % split.unit_pieces_ + split.unit_pieces_ - 1;
  return {split.piece(first).units.begin, split.piece(last).units.end};
}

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
