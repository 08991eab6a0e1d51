#pragma once

#include "core/arithmetic.hpp"
#include "core/nest.hpp"
#include "core/window.hpp"

namespace foveal::cpu {

// Cuts two loops of a nest into rectangles, which are the work items of the streaming engines.
class Tiling {
 public:
  struct Tile {
    Nest::Offsets at;
    int64_t rows;
    int64_t columns;
  };

  Tiling() = default;
  // A tile has at most `max_columns` columns, and as many rows as bring it to `elements`.
  Tiling(const Nest& outer, const Nest::Loop& rows, const Nest::Loop& columns, int64_t max_columns,
         int64_t elements)
      : outer_(outer),
        rows_(rows),
        columns_(columns),
        tile_columns_(std::clamp<int64_t>(columns.size, 1, max_columns)),
        tile_rows_(std::max<int64_t>(std::min(elements / tile_columns_, rows.size), 1)),
        across_(ceil_div(columns.size, tile_columns_)),
        down_(ceil_div(rows.size, tile_rows_)) {}

  // Over the nest's two innermost loops, in tiles that stay in the first-level cache.
  static Tiling innermost(Nest nest, int64_t elements) {
    const Nest::Loop columns = nest.take_innermost();
    const Nest::Loop rows = nest.take_innermost();
    return {nest, rows, columns, elements, elements};
  }

  const Nest::Loop& rows() const { return rows_; }
  const Nest::Loop& columns() const { return columns_; }
  int64_t tile_columns() const { return tile_columns_; }
  int64_t tile_elements() const { return tile_rows_ * tile_columns_; }
  int64_t count() const { return outer_.iterations() * down_ * across_; }

  Tile operator[](int64_t item) const {
    const int64_t per_plane = down_ * across_;
    if (per_plane == 1) return {outer_.offsets(item), rows_.size, columns_.size};
    const int64_t row = item % per_plane / across_ * tile_rows_;
    const int64_t column = item % across_ * tile_columns_;
    Tile tile{outer_.offsets(item / per_plane), std::min(tile_rows_, rows_.size - row),
              std::min(tile_columns_, columns_.size - column)};
    for (int i = 0; i < Nest::max_operands; ++i) {
      tile.at[i] += row * rows_.strides[i] + column * columns_.strides[i];
    }
    return tile;
  }

  // Calls `work(tile)` for each, in parallel. The cost is in nanoseconds.
  template <class Work>
  void run(Executor& executor, double element_cost, const Work& work) const {
    parallel_for(executor, count(), 10 + element_cost * static_cast<double>(tile_elements()),
                 [&](Window window, int /*worker*/) {
                   for (int64_t item = window.begin; item < window.end; ++item) work((*this)[item]);
                 });
  }

 private:
  Nest outer_;
  Nest::Loop rows_;
  Nest::Loop columns_;
  int64_t tile_columns_ = 1;
  int64_t tile_rows_ = 1;
  int64_t across_ = 0;
  int64_t down_ = 0;
};

}  // namespace foveal::cpu
