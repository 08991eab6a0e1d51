#pragma once

#include "core/window.hpp"

namespace foveal::cpu {

// Work that is a grid: `images` × `lines` of input, against `units` of weights.
struct WorkGrid {
  int64_t images;
  int64_t lines;
  int64_t units;
  // The most lines that fit the cache.
  int64_t max_lines;
  // In nanoseconds: a line against a unit, fetching a line, and fetching a unit.
  double cell_cost;
  double line_cost;
  double unit_cost;
};

// Cuts such a grid into tasks that keep the workers equally busy and fetch little twice.
class WorkSplit {
 public:
  struct Task {
    int64_t image;
    Window lines;
    Window units;
  };

  WorkSplit() = default;
  WorkSplit(const WorkGrid& grid, int workers);

  int64_t tasks() const { return grid_.images * bands_ * parts_; }
  double task_cost() const { return cost(bands_, parts_); }
  int64_t bands() const { return bands_; }
  int64_t band_lines() const;
  Task operator[](int64_t task) const {
    return {task / parts_ / bands_, Window{0, grid_.lines}.part(task / parts_ % bands_, bands_),
            Window{0, grid_.units}.part(task % parts_, parts_)};
  }

 private:
  double cost(int64_t bands, int64_t parts) const;

  WorkGrid grid_{};
  int64_t bands_ = 1;
  int64_t parts_ = 1;
};

// A rough time to bring bytes in from beyond the second-level cache, in nanoseconds.
inline double fetch_cost(int64_t bytes) { return 0.0375 * static_cast<double>(bytes); }

// The same for bytes that other cores have just written.
inline double exchange_cost(int64_t bytes) { return 2 * fetch_cost(bytes); }

// How many rows of A and of the result to work on at once.
int64_t rows_per_band(int64_t row_bytes, int64_t weight_bytes);

}  // namespace foveal::cpu
