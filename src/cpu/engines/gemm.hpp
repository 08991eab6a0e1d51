#pragma once

// Rows against packed weights, in any arithmetic. The contraction driver, Winograd's core and the
// recurrent layers all multiply through this.
//
// B's columns are cut into panels of a few vectors, packed in the order of use. The depth is cut
// into chunks, so that a chunk of one panel stays in the cache while a band of rows passes over it
// and the next chunk is prefetched. Every output adds its products in the same order, however rows
// and panels are shared among threads.

#include <span>
#include <vector>

#include "core/window.hpp"
#include "cpu/kernels/tiles/tiles.hpp"

namespace foveal::cpu {

class Gemm {
 public:
  Gemm() = default;
  // `runs` make up one row of A, and adjacent ones are merged. Each is whole steps of so many
  // elements.
  Gemm(const TileKernel& tiles, int64_t columns, std::span<const Segment> runs, int64_t step);
  // For rows that are one run, in vector registers.
  Gemm(const TileKernel& tiles, int64_t columns, int64_t depth);

  const TileKernel& tiles() const { return *tiles_; }
  // With its padding.
  int64_t depth() const { return depth_; }
  int64_t panels() const { return panels_; }
  // The last panel may be narrower.
  int64_t panel_width() const { return width_; }
  int64_t packed_width(int64_t panel) const;
  Window columns_of(int64_t panel, int64_t count = 1) const {
    return {panel * width_, std::min((panel + count) * width_, columns_)};
  }

  // What a panel has before its weights: for bytes, its PanelTerms.
  int64_t header_bytes() const;
  int64_t panel_stride() const { return panel_bytes(width_); }
  int64_t bytes() const {
    return (panels_ - 1) * panel_stride() + panel_bytes(packed_width(panels_ - 1));
  }

  // How many of these panels, from the first on, one block of so many rows may take.
  int64_t panels_at_once(Window panels, int64_t rows) const;
  int64_t most_panels_at_once() const { return at_once_; }
  bool is_chunked() const { return chunks_.size() > 1; }
  // A rough time for one row against one panel, in nanoseconds.
  double row_cost() const;

  // Fills in the block's segments and terms. `block.b` is the start of a panel. If is_chunked(),
  // sums wait in the result if that has their type, and otherwise in `partial`, whose rows are as
  // wide as a panel.
  void multiply(Block& block, std::byte* partial = nullptr) const;

 private:
  struct Chunk {
    int64_t first_segment;
    int64_t segment_count;
    int64_t steps;
  };

  int64_t panel_bytes(int64_t width) const {
    return header_bytes() + depth_ * width * tiles_->weight_element;
  }
  void cut_into_chunks(std::span<const Segment> runs);

  const TileKernel* tiles_ = nullptr;
  int64_t columns_ = 0;
  int64_t width_ = 0;
  int64_t panels_ = 0;
  int64_t depth_ = 0;
  int64_t step_ = 1;
  int64_t at_once_ = 1;
  std::vector<Segment> segments_;
  std::vector<Chunk> chunks_;
};

// The offsets of a band's rows of A, where those are `lines` of so many.
std::vector<int64_t> grid_offsets(int64_t lines, int64_t line_stride, int64_t rows = 1,
                                  int64_t row_stride = 0);

}  // namespace foveal::cpu
