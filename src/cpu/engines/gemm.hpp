#pragma once

// The contraction engine, behind convolution, Winograd's core and matrix multiplication.
//
// B's columns are cut into panels of a few vectors, packed in the order of use. A's rows are read
// where they lie, through offsets. The depth is cut into chunks, so that a chunk of one panel stays
// in the cache while a band of rows passes over it and the next chunk is prefetched. Every output
// adds its products in the same order, however rows and panels are shared among threads.

#include <vector>

#include "core/weight_cache.hpp"
#include "core/window.hpp"
#include "cpu/engines/epilogue.hpp"
#include "cpu/kernels/gemm.hpp"

namespace foveal::cpu {

class Gemm {
 public:
  Gemm() = default;
  // `segments` make up one row of A. Adjacent ones are merged.
  Gemm(Isa isa, int64_t columns, const std::vector<GemmSegment>& segments);

  int64_t depth() const { return depth_; }
  int64_t lanes() const { return lanes_; }
  int64_t panels() const { return panels_; }
  // In floats. The last panel may be narrower.
  int64_t panel_width() const { return width_; }
  Window columns_of(int64_t panel, int64_t count = 1) const {
    return {panel * width_, std::min((panel + count) * width_, columns_)};
  }
  // How many of these panels, from the first on, one block of so many rows may take.
  int64_t panels_at_once(Window panels, int64_t rows) const {
    const bool is_gemv = rows == 1 && has_gemv_ && panels.size() >= gemv_panels &&
                         (panels.begin + gemv_panels) * width_ <= columns_;
    return is_gemv ? gemv_panels : 1;
  }
  // The floats per step of depth, in one panel and in all.
  int64_t packed_width(int64_t panel) const;
  int64_t packed_columns() const { return (panels_ - 1) * width_ + packed_width(panels_ - 1); }
  // A rough time for one row against one panel, in nanoseconds.
  double row_cost() const;

  void pack(const GemmPanel& panel) const { kernels_->pack(panel); }
  // Fills in the block's segments and clamp. `block.b` is a whole packed panel, or several.
  void multiply(GemmBlock block, const Epilogue& epilogue = {}) const;

 private:
  struct Chunk {
    int64_t first_segment;
    int64_t segment_count;
    int64_t depth;
  };

  const GemmKernels* kernels_ = nullptr;
  int64_t lanes_ = 1;
  int64_t columns_ = 0;
  int64_t width_ = 0;
  int64_t panels_ = 0;
  int64_t depth_ = 0;
  bool has_gemv_ = false;
  std::vector<GemmSegment> segments_;
  std::vector<Chunk> chunks_;
};

// A panel without its addresses: where it begins in the weights, and in what is packed.
struct PlacedPanel {
  GemmPanel panel;
  int64_t from;
  int64_t to;

  GemmPanel at(const float* weights, float* packed) const {
    GemmPanel placed = panel;
    placed.from = weights + from;
    placed.to = packed + to;
    return placed;
  }
};

// What gives back the weights of `count` panels that have no scale or factor.
WeightCache::Undo unpacking(int64_t count, FunctionRef<PlacedPanel(int64_t)> panel_at,
                            int64_t lanes);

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

// A rough time to bring floats in from beyond the second-level cache, in nanoseconds.
inline double fetch_cost(int64_t floats) { return 0.15 * static_cast<double>(floats); }

// The same for floats that other cores have just written.
inline double exchange_cost(int64_t floats) { return 2 * fetch_cost(floats); }

// The offsets of a band's rows of A, where those are `lines` of so many.
std::vector<int64_t> grid_offsets(int64_t lines, int64_t line_stride, int64_t rows = 1,
                                  int64_t row_stride = 0);

// How many rows of A and of the result to work on at once.
int64_t rows_per_band(int64_t floats_per_row, int64_t weights);

}  // namespace foveal::cpu
