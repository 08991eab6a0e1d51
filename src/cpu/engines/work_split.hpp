#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "core/memory.hpp"
#include "core/subnormals.hpp"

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
  // The smallest pieces that are still fast.
  int64_t least_lines = 1;
  int64_t least_units = 1;
};

// Cuts such a grid into tasks that keep the workers equally busy and fetch little twice. A server's
// cores differ in speed from moment to moment, so each is then cut into pieces for others to take.
class WorkSplit {
 public:
  struct Task {
    int64_t image;
    Window lines;
    Window units;
    // Whether the worker's last task had the same lines, so that it holds them still.
    bool has_lines = false;
    // Whether the worker is likely to go on to the next kernel.
    bool is_last = false;
  };

  WorkSplit() = default;
  WorkSplit(const WorkGrid& grid, int workers);

  // Of a band, among any number of workers.
  int64_t most_lines() const;
  int64_t bands() const { return bands_; }
  // Those with which one of an executor's workers begins.
  Window first_units(const Executor& executor, int worker) const;

  // Calls `work(task, worker)` for each, in parallel, with subnormal numbers flushed.
  template <class Work>
  void run(Executor& executor, const Work& work) const {
    const WorkSplit split = among(executor);
    const int workers = worker_count(executor);
    struct alignas(cache_line) Held {
      int64_t image;
      int64_t first_line;
    };
    std::array<Held, max_workers> held;
    std::fill_n(held.begin(), workers, Held{-1, 0});
    const int64_t count = split.pieces();
    for_each_flushed(executor, count, split.piece_cost(), [&](int64_t i, int worker) {
      Task task = split.piece(i);
      const Held before = std::exchange(held[worker], {task.image, task.lines.begin});
      task.has_lines = before.image == task.image && before.first_line == task.lines.begin;
      task.is_last = (i + 1) * workers / count != i * workers / count;
      work(task, worker);
    });
  }

 private:
  // A run may have fewer workers than its device.
  WorkSplit among(const Executor& executor) const {
    const int workers = share_count(executor);
    return workers == workers_ ? *this : WorkSplit(grid_, workers);
  }
  void cut_into_pieces();
  double cost(int64_t bands, int64_t parts) const;

  int64_t tasks() const { return grid_.images * bands_ * parts_; }
  int64_t pieces() const { return tasks() * line_pieces_ * unit_pieces_; }
  double piece_cost() const {
    return cost(bands_, parts_) / static_cast<double>(line_pieces_ * unit_pieces_);
  }
  Task piece(int64_t index) const;

  WorkGrid grid_{};
  int workers_ = 1;
  int64_t bands_ = 1;
  int64_t parts_ = 1;
  // Of each task.
  int64_t line_pieces_ = 1;
  int64_t unit_pieces_ = 1;
};

// A rough time to bring bytes in from beyond the second-level cache, in nanoseconds.
inline double fetch_cost(int64_t bytes) { return 0.0375 * static_cast<double>(bytes); }

// The same for bytes that other cores have just written.
inline double exchange_cost(int64_t bytes) { return 2 * fetch_cost(bytes); }

// How many rows of A and of the result to work on at once.
int64_t rows_per_band(int64_t row_bytes, int64_t weight_bytes);

}  // namespace foveal::cpu
