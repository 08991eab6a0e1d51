#pragma once

// Where a product's rows come from. There is no im2col matrix: tap t of output pixel p is at
// row_offsets[p] + runs[t].offset in the input, so the indirection is two short tables.
//
// That sum needs an input without borders, in the type that the tile kernel reads. Otherwise each
// band of rows is first copied into that form within the cache, and converted or quantized on the
// way.

#include "cpu/engines/product_form.hpp"
#include "cpu/kernels/copy.hpp"
#include "cpu/kernels/panels.hpp"
#include "cpu/kernels/tiles/tiles.hpp"
#include "cpu/kernels/vision/channels.hpp"

namespace foveal::cpu {

class RowSource {
 public:
  struct Band {
    // The image's first element.
    const std::byte* x;
    int64_t slice;
    Window lines;
    // For floats that are quantized: the first line's scale, and 1 if each line has its own.
    const RowScale* scales = nullptr;
    int64_t scale_step = 0;
  };

  // `form` must outlive it. If `reads_in_place`, the caller deals with the padding.
  RowSource(const Request& request, const ProductForm& form, const TileKernel& tiles,
            bool reads_in_place);

  // Of the tile kernel, in elements.
  int64_t step() const { return step_; }
  DepthOrder order_of(const Phase& phase) const;
  // What one output pixel takes of the band.
  int64_t bytes_per_row() const;
  // A rough time to bring in one line of output pixels, in nanoseconds.
  double line_cost() const;

  // These come in this order.
  void lay_out(Kernel& kernel, int64_t max_lines, int workers);
  std::vector<Segment> runs_of(const Phase& phase) const;
  void list_rows(int64_t lines);

  // Into the worker's scratch memory, unless it is read where it lies.
  void copy(const RunContext& context, const Band& band, int worker) const;
  // Sets the block's rows, but for their number, to those of the band's first group.
  void aim(const RunContext& context, const Band& band, int worker, Block& block) const;
  int64_t group_bytes() const { return pitch_ * tiles_.row_element; }
  // Between lines of output pixels.
  int64_t line_bytes() const { return line_bytes_; }

 private:
  // Pixels of one line, or of one column if that is all there is.
  struct Pixels {
    const std::byte* from;
    int64_t from_stride;
    std::byte* to;
    int64_t count;
    const RowScale* scales;
    int64_t scale_step;
  };

  void choose_step(bool may_join);
  bool can_read_in_place() const;
  void copy_band(const Band& band, std::byte* to, std::byte* gathered) const;
  void pad(std::byte* to, int64_t pixels, int32_t zero_point) const;
  void convert(Pixels pixels, std::byte* gathered) const;
  void gather(const Pixels& pixels, std::byte* to, int64_t pitch) const;

  const ops::MapView& x_;
  const ops::SlidingWindow& axes_;
  const TileKernel& tiles_;
  Isa isa_;
  DataType type_;
  int64_t element_;
  int32_t zero_point_ = 0;
  int64_t groups_;
  int64_t channels_;
  // A map that is one pixel wide is copied as one line.
  bool is_column_;

  int64_t step_ = 1;
  // Of a group's channels in the band, and the taps that form one run.
  int64_t pitch_ = 0;
  int64_t joined_ = 1;
  bool copies_ = false;
  bool converts_ = false;

  // In what the tiles read, in bytes: between slices of the window, input lines, and pixels.
  std::array<int64_t, 3> strides_{};
  // For a matrix unit, rows lie at one stride across the ends of lines. So input lines are dealt
  // out among as many planes as the window's stride, and share the padding between them.
  int64_t planes_ = 1;
  int64_t plane_bytes_ = 0;
  int64_t line_bytes_ = 0;
  int64_t low_parts_ = 0;
  int64_t row_stride_ = 1;
  std::vector<int64_t> row_offsets_;
  Scratch<std::byte> band_;
  Scratch<std::byte> gathered_;
};

}  // namespace foveal::cpu
