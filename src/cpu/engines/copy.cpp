#include "cpu/engines/copy.hpp"

namespace foveal::cpu {

namespace {

constexpr int64_t max_pixel_bytes = 16;
// A tile stays in the first-level cache, unless it is written in one pass.
constexpr int64_t cached_tile_bytes = 16 << 10;
constexpr int64_t run_tile_bytes = 128 << 10;
// A small map has smaller ones, so that its pixels are copied by the workers that have made them.
constexpr int64_t least_tiles = 64;
constexpr int64_t least_tile_bytes = 4 << 10;

}  // namespace

PlaneCopier::PlaneCopier(Isa isa, const Encoding& from, const Encoding& to, Rounding rounding)
    : copy_plane_(kernels_for<CopyKernels>(isa).copy_plane),
      from_size_(size_of(from.type)),
      to_size_(size_of(to.type)),
      converts_(from != to) {
  if (converts_) converter_ = Converter(isa, from, to, rounding);
}

void PlaneCopier::convert(const Plane& plane) const {
  if (plane.depth > 1) {
    Plane channel = plane;
    channel.depth = 1;
    for (int64_t i = 0; i < plane.depth; ++i, channel.from += from_size_, channel.to += to_size_) {
      convert(channel);
    }
    return;
  }
  // Long contiguous rows are converted where they are. Others go through dense buffers.
  const bool direct = plane.from_column == 1 && plane.to_column == 1 && plane.columns >= 32;
  const int64_t width =
      direct || plane.rows == 1 ? Converter::max_count : std::clamp<int64_t>(plane.columns, 1, 32);
  const int64_t height = Converter::max_count / width;
  alignas(64) std::array<std::byte, Converter::max_count * 8> before;
  alignas(64) std::array<std::byte, Converter::max_count * 8> after;
  for (int64_t row = 0; row < plane.rows; row += height) {
    for (int64_t column = 0; column < plane.columns; column += width) {
      const int64_t rows = std::min(height, plane.rows - row);
      const int64_t columns = std::min(width, plane.columns - column);
      const std::byte* from =
          plane.from + (row * plane.from_row + column * plane.from_column) * from_size_;
      std::byte* to = plane.to + (row * plane.to_row + column * plane.to_column) * to_size_;
      if (direct) {
        converter_(from, to, columns);
        continue;
      }
      copy_plane_(
          {rows, columns, from, plane.from_row, plane.from_column, before.data(), columns, 1},
          from_size_);
      converter_(before.data(), after.data(), rows * columns);
      copy_plane_({rows, columns, after.data(), columns, 1, to, plane.to_row, plane.to_column},
                  to_size_);
    }
  }
}

StridedCopy::StridedCopy(Isa isa, const TensorInfo& from, const TensorInfo& to, Rounding rounding)
    : copier_(isa, from, to, rounding) {
  Nest nest(to.shape, {to.strides, from.strides});
  const int64_t element = std::max(copier_.from_size(), copier_.to_size());
  Nest::Loop columns = nest.take_innermost();
  // A few channels move as one place, if that leaves two loops for a tile.
  if (columns.strides[0] == 1 && columns.strides[1] == 1 && nest.depth() >= 2 && columns.size > 0 &&
      columns.size * element <= max_pixel_bytes && Encoding(from) == Encoding(to)) {
    depth_ = columns.size;
    columns = nest.take_innermost();
  }
  const int64_t place = depth_ * element;
  for (int level = 0; level < nest.depth() && std::abs(columns.strides[1]) > depth_; ++level) {
    if (std::abs(nest[level].strides[1]) != depth_) continue;
    // A transposition: near-square tiles use whole cache lines on both sides.
    const Nest::Loop rows = nest.take(level);
    const int64_t side = place <= 2 ? 128 : 64;
    tiling_ = Tiling(nest, rows, columns, rows.size < 16 ? side * side / 4 : side, side * side);
    return;
  }
  const Nest::Loop rows = nest.take_innermost();
  const bool is_run = columns.strides[0] == depth_ && columns.size * place > max_pixel_bytes;
  const int64_t most = is_run ? run_tile_bytes : cached_tile_bytes;
  const int64_t bytes = std::clamp(to.elements() * element / least_tiles, least_tile_bytes, most);
  tiling_ = Tiling(nest, rows, columns, most / place, bytes / place);
}

void StridedCopy::copy_tile(const PlaneCopier& copier, const Tiling::Tile& tile,
                            const std::byte* from, std::byte* to) const {
  const Nest::Offsets& row = tiling_.rows().strides;
  const Nest::Offsets& column = tiling_.columns().strides;
  copier({tile.rows, tile.columns, from + tile.at[1] * copier.from_size(), row[1], column[1],
          to + tile.at[0] * copier.to_size(), row[0], column[0], depth_});
}

void StridedCopy::run(Executor& executor, const std::byte* from, std::byte* to) const {
  tiling_.run(
      executor,
      0.04 * static_cast<double>(depth_ * (copier_.from_size() + copier_.to_size()) + 1) / 2,
      [&](const Tiling::Tile& tile) { copy_tile(copier_, tile, from, to); });
}

void StridedCopy::run(const PlaneCopier& copier, const std::byte* from, std::byte* to) const {
  for (int64_t item = 0, count = tiling_.count(); item < count; ++item) {
    copy_tile(copier, tiling_[item], from, to);
  }
}

}  // namespace foveal::cpu
