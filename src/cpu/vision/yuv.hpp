#pragma once

// Reading and writing the rows of YUV pictures, wherever their formats keep them.

#include "cpu/kernels/vision/color.hpp"
#include "cpu/vision/lines.hpp"
#include "ops/vision/color.hpp"
#include "tables/color_weights.hpp"

namespace foveal::cpu {

class YuvPicture {
 public:
  using Operands = std::array<Rows, max_row_operands>;
  // Y, U and V. The last two have the format's own width.
  using Components = std::array<const uint8_t*, 3>;

  YuvPicture(RowKernel& owner, vision::ColorFormat format, Size2D size, bool stacked);

  Size2D chroma() const { return traits_.chroma; }
  int64_t chroma_width() const { return size_.width / traits_.chroma.width; }
  // The rows of an input plane that hold these of the picture.
  Window rows_of_plane(size_t plane, Window rows) const;

  // What is read stays valid until the next read.
  const uint8_t* read_luma(const Band& band, int64_t y) const;
  Components read(const Band& band, int64_t y) const;
  // To a band's first output. U and V are read only for the first row that they serve.
  void write(const Band& band, int64_t y, const Components& row) const;

  // The weights for to_rgb.
  YuvWeights weights(vision::ColorStandard standard, vision::ColorRange range,
                     bool blue_first) const;
  // As ColorKernels::from_yuv.
  void to_rgb(const Band& band, int64_t y, const YuvWeights& weights, uint8_t* const* out,
              int64_t channels) const;

 private:
  uint8_t* chroma_row(const Operands& planes, int64_t plane, int64_t y) const;
  uint8_t* line(const Band& band, int64_t index) const { return lines_.at<uint8_t>(band, index); }
  // Y, and U V pairs, of a format that has them or packs them.
  std::pair<const uint8_t*, const uint8_t*> read_paired(const Band& band, int64_t y) const;

  vision::ColorFormat format_;
  const ops::FormatTraits& traits_;
  Size2D size_;
  bool stacked_;
  const ColorKernels& kernels_;
  const ChannelMoves& pairs_;
  Lines lines_;
};

}  // namespace foveal::cpu
