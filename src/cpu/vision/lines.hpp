#pragma once

// Lines are rows in a worker's scratch memory, with room for a border at each end and slack beyond.

#include "cpu/kernels/vision/channels.hpp"
#include "cpu/vision/rows.hpp"

namespace foveal::cpu {

// A border on both axes.
struct Edges {
  static constexpr int64_t outside = -1;

  vision::Border before;
  vision::Border after;
  double value;

  Edges(vision::Border border = vision::Border::constant, double constant = 0)
      : before(border), after(border), value(constant) {}

  // The index that stands for `i` on an axis, or `outside`.
  int64_t source(int64_t i, int64_t size) const { return i >= 0 && i < size ? i : beyond(i, size); }
  bool is_constant() const { return before == vision::Border::constant; }
  // The constant, as the nearest pixel of that type.
  double value_as(DataType type) const;
  // Those of weighted sums down the columns of such pixels.
  Edges summed(DataType type, double weight) const;

 private:
  int64_t beyond(int64_t i, int64_t size) const;
};

// `count` lines for each worker, for a window of `span` pixels.
class Lines {
 public:
  // A pixel of the border, and the one that it repeats, or Edges::outside.
  struct BorderPixel {
    int64_t to;
    int64_t from;
  };

  Lines(RowKernel& owner, int64_t count, int64_t width, int64_t channels, DataType type,
        int64_t span = 1, Edges edges = {});

  // The image's first pixel.
  template <class T = std::byte>
  T* at(const Band& band, int64_t index = 0) const {
    return reinterpret_cast<T*>(band.own(memory_) + index * pitch_ + margin_);
  }
  // Fills in a line's border, and returns where that starts.
  std::byte* pad(void* line) const {
    fill_(border_, constant_.data(), static_cast<std::byte*>(line));
    return start_of(line);
  }
  std::byte* start_of(void* line) const {
    return static_cast<std::byte*>(line) - before_ * pixel_bytes_;
  }
  int64_t pixel_bytes() const { return pixel_bytes_; }

 private:
  int64_t pixel_bytes_;
  int64_t before_;
  int64_t margin_;
  int64_t pitch_;
  Scratch<std::byte> memory_;
  std::vector<BorderPixel> border_;
  std::array<std::byte, 16> constant_{};
  void (*fill_)(const std::vector<BorderPixel>&, const std::byte*, std::byte*) = nullptr;
};

// The rows under a window as it moves down, straight from their source.
class RowWindow {
 public:
  // `offsets` are from the window's own row. `margin` pixels lie beyond each end of a constant row.
  RowWindow(RowKernel& owner, const ImageShape& image, DataType type, std::vector<int64_t> offsets,
            Edges edges, int64_t margin = 0);
  // For all rows of a window of this height.
  static std::vector<int64_t> offsets_of(int64_t height);

  const void* row(RowSource source, int64_t y) const;
  const void* const* around(const Band& band, RowSource source, int64_t y) const;
  int64_t size() const { return std::ssize(offsets_); }

 private:
  int64_t height_;
  std::vector<int64_t> offsets_;
  Edges edges_;
  std::vector<std::byte> constant_row_;
  Scratch<const void*> table_;
};

// The same with lines that are made from the rows, each once, and padded.
class LineWindow {
 public:
  // Writes the line for a row of the image.
  using Maker = FunctionRef<void(int64_t y, void* line)>;

  LineWindow(RowKernel& owner, const ImageShape& image, DataType type, Size2D window,
             Edges edges = {}, int64_t more_lines = 0);

  // Call it at the start of each band.
  void forget(const Band& band) const;
  // From the start of its border. As many neighbouring rows as the window has, and `more_lines`,
  // stay valid together.
  const void* line(const Band& band, int64_t y, Maker make) const;
  const void* const* around(const Band& band, int64_t y, Maker make) const;
  // The same, with copies of the rows.
  const void* const* around_copies(const Band& band, int64_t y, RowSource source) const;

 private:
  int64_t count_;
  int64_t row_bytes_;
  Lines lines_;
  RowWindow rows_;
  Scratch<int64_t> held_;
};

const ChannelMoves& channel_moves(Isa isa, DataType type, int64_t channels);

// A line for each channel of an image.
class Planes {
 public:
  using Pointers = std::array<void*, 4>;

  Planes(RowKernel& owner, int64_t width, int64_t channels, DataType type);

  Pointers lines(const Band& band) const;
  // With one channel, these three use the row itself.
  Pointers split(const Band& band, const void* row, int64_t width) const;
  Pointers targets(const Band& band, void* row) const;
  void merge(const Pointers& planes, void* row, int64_t width) const;

 private:
  int64_t channels_;
  Lines lines_;
  const ChannelMoves& moves_;
};

// Copies one channel of a row of bytes.
void extract_channel(Isa isa, const ImageShape& image, const void* row, int64_t channel, void* out);

}  // namespace foveal::cpu
