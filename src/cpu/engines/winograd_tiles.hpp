#pragma once

// Winograd's F(m×m, 3×3): the map is cut into tiles of m × m outputs, and a tile's (m + 2)² points
// each take one product over the channels. F(4,3) does a quarter of the direct multiplications, on
// weights that are four times as large. A task takes a block of tiles through all three steps, so
// that the transformed data never leaves the cache.

#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/gemm.hpp"
#include "cpu/engines/packed_weights.hpp"
#include "cpu/engines/work_split.hpp"
#include "cpu/kernels/panels.hpp"
#include "cpu/kernels/winograd.hpp"

namespace foveal::cpu {

// The outputs per side of the fastest tile, where 1 is the direct convolution. `tiles` would
// multiply the points.
int fastest_winograd_tile(const Request& request, const TileKernel& tiles);

// The part that is the same for floats and for integers.
class WinogradTiles : public LoopKernel {
 public:
  void run(const RunContext& context) const final;
  Window first_weights(const Executor& executor, int worker) const final;

 protected:
  struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  // A panel's sums for some tiles, as [point][tile][filter].
  struct Products {
    Window tiles;
    int64_t panel;
    const std::byte* weights;
    const std::byte* sums;
    // In sums.
    int64_t point_stride;
  };

  // The maps must be staged already: channels last, and results with even pixels.
  WinogradTiles(Request& request, int side, const TileKernel& tiles);

  // `point_stride` counts elements.
  virtual void transform_input(const Patch& patch, std::byte* points,
                               int64_t point_stride) const = 0;
  virtual void transform_output(const RunContext& context, const Products& products,
                                int worker) const = 0;

  // The packed weights are [panel][point], and then whatever else there is.
  int64_t panel_offset(int64_t panel) const { return points * panel * gemm.panel_stride(); }
  int64_t points_bytes() const { return points * gemm.bytes(); }
  // Into f32 [tap][depth][filter].
  Gathering gathering_of(int64_t panel, const PackedWeights::Job& job, float* to) const;

  int64_t block_tiles() const { return split_.most_lines(); }
  Corner corner_of(int64_t tile) const {
    return {tile / per_image_, tile % per_image_ / across * side, tile % across * side};
  }
  Patch input_patch(const RunContext& context, const Corner& corner) const;
  // From that filter on. The residual's image is null if there is none.
  Patch output_patch(const RunContext& context, const Corner& corner, int64_t filter) const;
  Patch residual_patch(const RunContext& context, const Corner& corner, int64_t filter) const;

  const int side;
  const int64_t points;
  const ops::SlidingWindow axes;
  const ops::MapView x;
  const ops::MapView out;
  const Gemm gemm;
  // Tiles per row.
  const int64_t across;
  PackedWeights weights;

 private:
  ops::MapView residual_;

  DataType x_type_;
  DataType weights_type_;
  DataType residual_type_ = DataType::none;
  DataType out_type_;
  int64_t per_image_;
  // The transformed inputs are [point][tile][channel]. These count bytes.
  int64_t tile_stride_;
  int64_t input_stride_ = 0;
  int64_t product_stride_ = 0;
  WorkSplit split_;
  std::vector<int64_t> row_offsets_;
  Scratch<std::byte> inputs_;
  Scratch<std::byte> products_;
};

}  // namespace foveal::cpu
