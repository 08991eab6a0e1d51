#include "cpu/kernels/copy.hpp"

#include "cpu/kernels/transpositions.hpp"

namespace foveal::cpu {

namespace {

constexpr int64_t vector_bytes = lanes * 4;
// From here on the C library's string instructions win, since they do not read what they replace.
constexpr int64_t long_run_bytes = 16 << 10;

constexpr int64_t magnitude(int64_t stride) { return stride < 0 ? -stride : stride; }

// For counts from Size to 2·Size, as two moves that may overlap.
template <int64_t Size>
HWY_INLINE void copy_ends(const uint8_t* from, uint8_t* to, int64_t count) {
  if constexpr (Size > 1) {
    if (count < Size) return copy_ends<Size / 2>(from, to, count);
  }
  std::memcpy(to, from, Size);
  std::memcpy(to + count - Size, from + count - Size, Size);
}

// Between the two ends, the stores are aligned: one that straddles cache lines costs double.
template <class Source>
HWY_INLINE void write_run(const Source& vector_at, uint8_t* to, int64_t count, int64_t unit = 1) {
  put(vector_at(0), bytes, to);
  int64_t i = vector_bytes - static_cast<int64_t>(reinterpret_cast<uintptr_t>(to) % vector_bytes);
  for (i &= -unit; i + vector_bytes < count; i += vector_bytes) put(vector_at(i), bytes, to + i);
  put(vector_at(count - vector_bytes), bytes, to + count - vector_bytes);
}

HWY_INLINE void copy_run(const uint8_t* from, uint8_t* to, int64_t count) {
  if (count < vector_bytes) return copy_ends<vector_bytes / 2>(from, to, count);
  if (count >= long_run_bytes) return void(std::memcpy(to, from, count));
  write_run([&](int64_t i) FOVEAL_INLINE { return hn::LoadU(bytes, from + i); }, to, count);
}

template <class T>
void fill_rows(const Move move) {
  for (int64_t row = 0; row < move.rows; ++row) {
    T value;
    std::memcpy(&value, move.from + row * move.from_row, sizeof value);
    const Bytes all = hn::BitCast(bytes, hn::Set(Tag<T>(), value));
    write_run([&](int64_t /*i*/) FOVEAL_INLINE { return all; }, move.to + row * move.to_row,
              move.columns * move.size, sizeof value);
  }
}

// Size is 0 for any other than those that the compiler should know.
template <int64_t Size>
void copy_places_of(const Move move) {
  // A pixel of three channels takes one move if it may spill into the next, on both sides.
  constexpr int64_t padded = Size % 3 == 0 ? Size / 3 * 4 : Size;
  for (int64_t row = 0; row < move.rows; ++row) {
    const uint8_t* from = move.from + row * move.from_row;
    uint8_t* to = move.to + row * move.to_row;
    const bool spills =
        padded > Size && move.to_column == Size &&
        (move.from_row == Size ? row + 1 < move.rows : move.from_row == -Size && row > 0);
    int64_t left = move.columns;
    for (; spills && left > 1; --left, from += move.from_column, to += Size) {
      std::memcpy(to, from, padded);
    }
    for (; left > 0; --left, from += move.from_column, to += move.to_column) {
      Size == 0 ? copy_run(from, to, move.size) : void(std::memcpy(to, from, Size));
    }
  }
}

void copy_places(const Move& move) {
  switch (move.size) {
    case 1: return copy_places_of<1>(move);
    case 2: return copy_places_of<2>(move);
    case 3: return copy_places_of<3>(move);
    case 4: return copy_places_of<4>(move);
    case 6: return copy_places_of<6>(move);
    case 8: return copy_places_of<8>(move);
    case 12: return copy_places_of<12>(move);
    case 16: return copy_places_of<16>(move);
    default: return copy_places_of<0>(move);
  }
}

// The hardware does not foresee the jump from a row that is read backwards to the next.
HWY_INLINE void fetch_next_row(const void* place, int64_t stride) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(place) + stride));
}

// Reversed rows, and those of every second place, in whole vectors.
template <class T>
void step_through(const Move move) {
  constexpr Tag<T> tag;
  constexpr int64_t step = lanes_for<T>;
  for (int64_t row = 0; row < move.rows; ++row) {
    const auto* from = reinterpret_cast<const T*>(move.from + row * move.from_row);
    auto* to = reinterpret_cast<T*>(move.to + row * move.to_row);
    for (int64_t next = 0; next < move.columns; next += step) {
      const int64_t i = lesser(next, move.columns - step);
      if (move.from_column < 0) {
        fetch_next_row(from - i, move.from_row);
        put(reversed(get(tag, from - i - step + 1)), tag, to + i);
      } else if (next + step < move.columns) {
        put(hn::ConcatEven(tag, get(tag, from + 2 * i + step), get(tag, from + 2 * i)), tag,
            to + i);
      } else {
        // Nothing follows the last place.
        put(hn::ConcatOdd(tag, get(tag, from + 2 * i + step - 1), get(tag, from + 2 * i - 1)), tag,
            to + i);
      }
    }
  }
}

// Fills 16 bytes at a time from pixels that lie close together, in any order. A pixel is a row of
// `pixels`, whose destination has no gaps.
class Shuffle {
 public:
  explicit Shuffle(const Move& pixels)
      : pixels_(pixels), pixel_bytes_(pixels.columns * pixels.size) {
    const int64_t reach = (pixels.columns - 1) * pixels.from_column;
    const int64_t span = magnitude(reach) + pixels.size;
    const int64_t step = magnitude(pixels.from_row);
    if (pixel_bytes_ > 16 || span > 32 || step > 16) return;
    group_ = step == 0 ? 16 / pixel_bytes_ : lesser(16 / pixel_bytes_, (32 - span) / step + 1);
    // A window begins at the lowest of a group's bytes, or going backwards ends at the highest.
    start_ = lesser(reach, 0) + (pixels.from_row < 0 ? span - 32 : 0);
    // The last groups' windows and stores would pass the ends.
    const int64_t unread =
        step == 0 ? (span == 32 ? 0 : pixels.rows) : (32 - span + step - 1) / step;
    last_ = lesser(pixels.rows - 1 - unread, pixels.rows - (16 + pixel_bytes_ - 1) / pixel_bytes_);
    int64_t i = 0;
    for (int64_t row = 0; row < group_ && is_worthwhile(); ++row) {
      for (int64_t column = 0; column < pixels.columns; ++column) {
        for (int64_t byte = 0; byte < pixels.size; ++byte, ++i) {
          const int64_t at = row * pixels.from_row + column * pixels.from_column + byte - start_;
          order_[0][i] = at < 16 ? at : 0x80;
          order_[1][i] = at < 16 ? 0x80 : at - 16;
        }
      }
    }
  }

  bool is_worthwhile() const { return group_ * pixels_.columns >= 3 && last_ >= 16; }

  void run(const uint8_t* from, uint8_t* to, int64_t next_row = 0) const {
    constexpr hn::Full128<uint8_t> block;
    const auto low = hn::LoadU(block, order_[0]);
    const auto high = hn::LoadU(block, order_[1]);
    const int64_t done = (last_ / group_ + 1) * group_;
    const int64_t from_step = group_ * pixels_.from_row;
    const int64_t to_step = group_ * pixel_bytes_;
    const uint8_t* window = from + start_;
    for (uint8_t* end = to + done * pixel_bytes_; to != end; to += to_step, window += from_step) {
      fetch_next_row(window, next_row);
      hn::StoreU(hn::Or(hn::TableLookupBytesOr0(hn::LoadU(block, window), low),
                        hn::TableLookupBytesOr0(hn::LoadU(block, window + 16), high)),
                 block, to);
    }
    Move rest = pixels_;
    rest.rows -= done;
    rest.from = from + done * rest.from_row;
    rest.to = to;
    copy_places(rest.turned());
  }

 private:
  Move pixels_;
  int64_t pixel_bytes_;
  int64_t group_ = 0;
  int64_t start_ = 0;
  // The last pixel that a group may begin at.
  int64_t last_ = -1;
  uint8_t order_[2][16] = {};
};

// Each doubling copies all that has been written.
void repeat_row(const Move& move) {
  const int64_t total = move.rows * move.to_row;
  for (int64_t done = move.to_row; done < total; done *= 2) {
    copy_run(move.to, move.to + done, lesser(done, total - done));
  }
}

template <class Visit>
bool with_word_of(int64_t size, const Visit& visit) {
  return size == 1   ? visit(uint8_t{})
         : size == 2 ? visit(uint16_t{})
         : size == 4 ? visit(uint32_t{})
                     : size == 8 && visit(uint64_t{});
}

// For a destination whose rows are contiguous. False if no way is faster than place by place.
bool copy_in_vectors(const Move& move) {
  const int64_t row_bytes = move.columns * move.size;
  const bool is_done = with_word_of(move.size, [&]<class T>(T) {
    if (move.from_column == 0 && row_bytes >= vector_bytes) return fill_rows<T>(move), true;
    if (magnitude(move.from_row) == move.size && interleave_few<T>(move)) return true;
    if ((move.from_column == -move.size || move.from_column == 2 * move.size) &&
        row_bytes > vector_bytes) {
      return step_through<T>(move), true;
    }
    return false;
  });
  if (is_done) return true;
  if (const Shuffle pixels(move); move.to_row == row_bytes && pixels.is_worthwhile()) {
    return pixels.run(move.from, move.to), true;
  }
  if (move.from_column == move.size) return false;
  if (const Shuffle line({move.columns, 1, move.from, move.from_column, 0, move.to, move.size,
                          move.size, move.size});
      line.is_worthwhile()) {
    for (int64_t row = 0; row < move.rows; ++row) {
      line.run(move.from + row * move.from_row, move.to + row * move.to_row, move.from_row);
    }
    return true;
  }
  return magnitude(move.from_row) == move.size && move.from_column != 0 &&
         with_word_of(move.size, [&]<class T>(T) { return transpose_plane<T>(move); });
}

void copy_move(Move move) {
  if (move.to_column == move.size) {
    const int64_t row_bytes = move.columns * move.size;
    const bool is_contiguous = move.from_column == move.size;
    const bool is_long = is_contiguous && row_bytes >= 16;
    if (move.from_row == 0 && move.to_row == row_bytes && row_bytes < vector_bytes &&
        move.rows > 8) {
      Move first = move;
      first.rows = 1;
      copy_places(first);
      return repeat_row(move);
    }
    if (!is_long && move.rows * move.columns >= 8 && copy_in_vectors(move)) return;
    // A row is then one place.
    if (is_contiguous) {
      move = {1, move.rows, move.from, 0, move.from_row, move.to, 0, move.to_row, row_bytes};
    }
  }
  // The longer loop goes inside, if all of it stays in the cache.
  const bool turns = move.columns <= 4 && move.rows > move.columns && move.rows <= 4096;
  copy_places(turns ? move.turned() : move);
}

void copy_plane(const Plane& plane, int64_t element) {
  if (plane.rows <= 0 || plane.columns <= 0) return;
  const Move move{plane.rows,
                  plane.columns,
                  reinterpret_cast<const uint8_t*>(plane.from),
                  plane.from_row * element,
                  plane.from_column * element,
                  reinterpret_cast<uint8_t*>(plane.to),
                  plane.to_row * element,
                  plane.to_column * element,
                  plane.depth * element};
  // The destination is written along its rows.
  const bool turns = plane.columns == 1 ||
                     (plane.rows > 1 && magnitude(plane.to_row) < magnitude(plane.to_column));
  copy_move(turns ? move.turned() : move);
}

constexpr CopyKernels table = {copy_plane};

}  // namespace

template <Isa isa>
const CopyKernels& CopyKernels::compiled() {
  return table;
}
template const CopyKernels& CopyKernels::compiled<this_isa>();

}  // namespace foveal::cpu
