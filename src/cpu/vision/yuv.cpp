#include "cpu/vision/yuv.hpp"

#include <cmath>

namespace foveal::cpu {

namespace {

using vision::ColorFormat;
using vision::ColorRange;
using vision::ColorStandard;

}  // namespace

YuvPicture::YuvPicture(RowKernel& owner, ColorFormat format, Size2D size, bool stacked)
    : format_(format),
      traits_(ops::traits_of(format)),
      size_(size),
      stacked_(stacked),
      kernels_(kernels_for<ColorKernels>(owner.isa())),
      pairs_(channel_moves(owner.isa(), DataType::u8, 2)),
      lines_(owner, 4, size.width, 1, DataType::u8) {}

Window YuvPicture::rows_of_plane(size_t plane, Window rows) const {
  const int64_t step = plane == 0 ? 1 : traits_.chroma.height;
  return {rows.begin / step, ceil_div(rows.end, step)};
}

uint8_t* YuvPicture::chroma_row(const Operands& planes, int64_t plane, int64_t y) const {
  const int64_t row = y / traits_.chroma.height;
  if (!stacked_) return planes[1 + plane].at<uint8_t>(row);
  const int64_t counted = plane * (size_.height / traits_.chroma.height) + row;
  if (format_ != ColorFormat::i420) return planes[0].at<uint8_t>(size_.height + counted);
  return planes[0].at<uint8_t>(size_.height + counted / 2) + counted % 2 * chroma_width();
}

std::pair<const uint8_t*, const uint8_t*> YuvPicture::read_paired(const Band& band,
                                                                  int64_t y) const {
  const auto* first = band.inputs[0].at<const uint8_t>(y);
  if (traits_.planes == 2) return {first, chroma_row(band.inputs, 0, y)};
  std::array<void*, 2> halves = {line(band, 0), line(band, 1)};
  if (format_ == ColorFormat::uyvy) std::swap(halves[0], halves[1]);
  pairs_.split(first, halves.data(), size_.width);
  return {line(band, 0), line(band, 1)};
}

const uint8_t* YuvPicture::read_luma(const Band& band, int64_t y) const {
  return traits_.planes == 1 ? read_paired(band, y).first : band.inputs[0].at<const uint8_t>(y);
}

YuvPicture::Components YuvPicture::read(const Band& band, int64_t y) const {
  if (traits_.planes == 3) {
    return {read_luma(band, y), chroma_row(band.inputs, 0, y), chroma_row(band.inputs, 1, y)};
  }
  const auto [luma, pairs] = read_paired(band, y);
  std::array<void*, 2> chroma = {line(band, 2), line(band, 3)};
  if (format_ == ColorFormat::nv21) std::swap(chroma[0], chroma[1]);
  pairs_.split(pairs, chroma.data(), chroma_width());
  return {luma, line(band, 2), line(band, 3)};
}

void YuvPicture::write(const Band& band, int64_t y, const Components& row) const {
  auto* first = band.outputs[0].at<uint8_t>(y);
  const auto interleave = [&](const void* a, const void* b, bool swap, uint8_t* out, int64_t size) {
    const std::array both = {swap ? b : a, swap ? a : b};
    pairs_.merge(both.data(), out, size);
  };
  if (traits_.planes == 1) {
    interleave(row[1], row[2], false, line(band, 0), chroma_width());
    return interleave(row[0], line(band, 0), format_ == ColorFormat::uyvy, first, size_.width);
  }
  if (row[0] != first) std::copy_n(row[0], size_.width, first);
  if (y % traits_.chroma.height != 0) return;
  if (traits_.planes == 2) {
    return interleave(row[1], row[2], format_ == ColorFormat::nv21, chroma_row(band.outputs, 0, y),
                      chroma_width());
  }
  for (const int plane : {0, 1}) {
    std::copy_n(row[1 + plane], chroma_width(), chroma_row(band.outputs, plane, y));
  }
}

YuvWeights YuvPicture::weights(ColorStandard standard, ColorRange range, bool blue_first) const {
  YuvWeights w = yuv_weights(standard, range);
  const bool red_first = format_ == ColorFormat::nv21;
  if (red_first) {
    std::swap(w.own[0], w.own[1]);
    std::swap(w.green[0], w.green[1]);
  }
  w.swap = red_first == blue_first;
  return w;
}

void YuvPicture::to_rgb(const Band& band, int64_t y, const YuvWeights& weights, uint8_t* const* out,
                        int64_t channels) const {
  YuvRow row{};
  if (traits_.planes < 3) {
    std::tie(row.y, row.chroma[0]) = read_paired(band, y);
  } else if (const Components planes = read(band, y); format_ == ColorFormat::yuv444) {
    row = {planes[0], {planes[1], planes[2]}};
  } else {
    const std::array<const void*, 2> chroma = {planes[1], planes[2]};
    pairs_.merge(chroma.data(), line(band, 0), chroma_width());
    row = {planes[0], {line(band, 0)}};
  }
  kernels_.from_yuv(weights, row, out, channels, size_.width);
}

}  // namespace foveal::cpu
