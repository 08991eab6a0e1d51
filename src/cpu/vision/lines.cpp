#include "cpu/vision/lines.hpp"

#include <cstring>
#include <numeric>

#include "core/elements.hpp"
#include "cpu/kernels/vision/linear.hpp"

namespace foveal::cpu {

namespace {

template <int64_t Size>
void fill_border(const std::vector<Lines::BorderPixel>& border, const std::byte* constant,
                 std::byte* line) {
  for (const auto [to, from] : border) {
    std::memcpy(line + to * Size, from == Edges::outside ? constant : line + from * Size, Size);
  }
}

}  // namespace

int64_t Edges::beyond(int64_t i, int64_t size) const {
  const vision::Border border = i < 0 ? before : after;
  if (border == vision::Border::constant) return outside;
  if (border == vision::Border::replicate || size == 1) return i < 0 ? 0 : size - 1;
  const int64_t shift = border == vision::Border::symmetric ? 1 : 0;
  while (i < 0 || i >= size) i = i < 0 ? -i - shift : 2 * (size - 1) + shift - i;
  return i;
}

double Edges::value_as(DataType type) const { return nearest_stored(type, value); }

Edges Edges::summed(DataType type, double weight) const {
  Edges sums = *this;
  sums.value = value_as(type) * weight;
  return sums;
}

Lines::Lines(RowKernel& owner, int64_t count, int64_t width, int64_t channels, DataType type,
             int64_t span, Edges edges)
    : pixel_bytes_(channels * size_of(type)),
      before_(span / 2),
      margin_(round_up(before_ * pixel_bytes_, cache_line)),
      pitch_(margin_ + round_up((width + span) * pixel_bytes_, cache_line) + line_slack),
      memory_(owner.reserve_line<std::byte>(checked_multiply(count, pitch_))) {
  const uint64_t bits = encode_real({type, {}}, edges.value);
  for (int64_t c = 0; c < channels; ++c) {
    std::memcpy(constant_.data() + c * size_of(type), &bits, size_of(type));
  }
  for (int64_t i = -before_; i < span - 1 - before_; ++i) {
    const int64_t x = i < 0 ? i : width + i;
    border_.push_back({x, edges.source(x, width)});
  }
  static constexpr std::array<decltype(fill_), 16> fills = {
      fill_border<1>, fill_border<2>, fill_border<3>, fill_border<4>, nullptr, fill_border<6>,
      nullptr,        fill_border<8>, nullptr,        nullptr,        nullptr, fill_border<12>,
      nullptr,        nullptr,        nullptr,        fill_border<16>};
  fill_ = fills.at(pixel_bytes_ - 1);
}

RowWindow::RowWindow(RowKernel& owner, const ImageShape& image, DataType type,
                     std::vector<int64_t> offsets, Edges edges, int64_t margin)
    : height_(image.height),
      offsets_(std::move(offsets)),
      edges_(edges),
      table_(owner.reserve<const void*>(size(), owner.workers())) {
  if (!edges.is_constant() || offsets_ == std::vector<int64_t>{0}) return;
  const uint64_t bits = encode_real({type, {}}, edges.value);
  const int64_t element = size_of(type);
  constant_row_.resize((image.width + 2 * margin) * image.channels * element + line_slack);
  for (size_t i = 0; bits != 0 && i < constant_row_.size(); ++i) {
    constant_row_[i] = static_cast<std::byte>(bits >> 8 * (i & (element - 1)));
  }
}

std::vector<int64_t> RowWindow::offsets_of(int64_t height) {
  std::vector<int64_t> offsets(height);
  std::iota(offsets.begin(), offsets.end(), -(height / 2));
  return offsets;
}

const void* RowWindow::row(RowSource source, int64_t y) const {
  const int64_t inside = edges_.source(y, height_);
  return inside == Edges::outside ? constant_row_.data() : source(inside);
}

const void* const* RowWindow::around(const Band& band, RowSource source, int64_t y) const {
  const void** table = band.own(table_);
  for (size_t i = 0; i < offsets_.size(); ++i) table[i] = row(source, y + offsets_[i]);
  return table;
}

LineWindow::LineWindow(RowKernel& owner, const ImageShape& image, DataType type, Size2D window,
                       Edges edges, int64_t more_lines)
    : count_(std::min(window.height + more_lines, image.height)),
      row_bytes_(image.row_size() * size_of(type)),
      lines_(owner, count_, image.width, image.channels, type, window.width, edges),
      rows_(owner, image, type, RowWindow::offsets_of(window.height), edges, window.width / 2),
      held_(owner.reserve<int64_t>(count_, owner.workers())) {}

void LineWindow::forget(const Band& band) const { std::fill_n(band.own(held_), count_, -1); }

const void* LineWindow::line(const Band& band, int64_t y, Maker make) const {
  const auto cached = [&](int64_t row) -> const void* {
    const auto index = static_cast<uint32_t>(row) % static_cast<uint32_t>(count_);
    std::byte* line = lines_.at(band, index);
    if (std::exchange(band.own(held_)[index], row) == row) return lines_.start_of(line);
    make(row, line);
    return lines_.pad(line);
  };
  return rows_.row(cached, y);
}

const void* const* LineWindow::around(const Band& band, int64_t y, Maker make) const {
  return rows_.around(
      band, [&](int64_t row) { return line(band, row, make); }, y);
}

const void* const* LineWindow::around_copies(const Band& band, int64_t y, RowSource source) const {
  return around(band, y,
                [&](int64_t row, void* line) { std::memcpy(line, source(row), row_bytes_); });
}

const ChannelMoves& channel_moves(Isa isa, DataType type, int64_t channels) {
  return kernels_for<ChannelKernels>(isa).moves_of(size_of(type), channels);
}

Planes::Planes(RowKernel& owner, int64_t width, int64_t channels, DataType type)
    : channels_(channels),
      lines_(owner, channels, width, 1, type),
      moves_(channel_moves(owner.isa(), type, channels)) {}

Planes::Pointers Planes::lines(const Band& band) const {
  Pointers planes{};
  for (int64_t c = 0; c < channels_; ++c) planes[c] = lines_.at(band, c);
  return planes;
}

Planes::Pointers Planes::split(const Band& band, const void* row, int64_t width) const {
  const Pointers planes = targets(band, const_cast<void*>(row));
  if (channels_ > 1) moves_.split(row, planes.data(), width);
  return planes;
}

Planes::Pointers Planes::targets(const Band& band, void* row) const {
  return channels_ == 1 ? Pointers{row} : lines(band);
}

void Planes::merge(const Pointers& planes, void* row, int64_t width) const {
  if (planes[0] != row) moves_.merge(planes.data(), row, width);
}

void extract_channel(Isa isa, const ImageShape& image, const void* row, int64_t channel,
                     void* out) {
  Planes::Pointers planes{};
  planes[channel] = out;
  channel_moves(isa, DataType::u8, image.channels).split(row, planes.data(), image.width);
}

}  // namespace foveal::cpu
