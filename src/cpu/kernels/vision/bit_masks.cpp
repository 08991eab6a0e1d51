#include "cpu/kernels/vision/bit_masks.hpp"
#include <utility>
#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {

namespace {

HWY_INLINE uint32_t count_of(uint64_t bits) { return __builtin_popcountll(bits); }
// Those below the lowest that is set.
HWY_INLINE uint64_t bits_before(uint64_t bits) { return ~bits & (bits - 1); }

// Each pixel's left neighbour.
HWY_INLINE uint64_t left_of(const uint64_t* row, int64_t i) {
  return row[i] << 1 | (i > 0 ? row[i - 1] >> 63 : 0);
}

HWY_INLINE uint64_t run_starts(const Strip& strip, int64_t i) {
  return (strip.upper[i] | strip.lower[i]) & ~(left_of(strip.upper, i) | left_of(strip.lower, i));
}

void pack(const uint8_t* mask, uint64_t* bits, int64_t width) {
  bits[width / 64] = 0;
  for_each_block<64>(width, [&](int64_t x, auto count) FOVEAL_INLINE {
    uint64_t clear = 0;
    FOVEAL_UNROLL
    for (int64_t i = 0; i < 64; i += quad_size) {
      clear |= mask_bits(bytes, get(bytes, mask + x + i, count - i) == hn::Zero(bytes)) << i;
    }
    bits[x / 64] = ~clear;
  });
}

int64_t count_runs(const Strip& strip) {
  int64_t count = 0;
  for (int64_t i = 0; i < strip.words; ++i) count += count_of(run_starts(strip, i));
  return count;
}

int64_t count_differences(const uint64_t* a, const uint64_t* b, int64_t size) {
  int64_t count = 0;
  for (int64_t i = 0; i < size; ++i) count += count_of(a[i] ^ b[i]);
  return count;
}

int64_t list_cracks(const uint64_t* bits, int64_t size, int32_t* places) {
  int64_t count = 0;
  for (int64_t i = 0; i < size; ++i) {
    for (uint64_t cracks = bits[i] ^ left_of(bits, i); cracks != 0; cracks &= cracks - 1) {
      places[count++] = static_cast<int32_t>(64 * i + __builtin_ctzll(cracks));
    }
  }
  return count;
}

// Rem's algorithm, which splices the two paths together as it climbs them.
HWY_INLINE void join_trees(uint32_t* parents, uint32_t a, uint32_t b) {
  while (parents[a] != parents[b]) {
    if (parents[a] < parents[b]) std::swap(a, b);
    const uint32_t next = std::exchange(parents[a], parents[b]);
    if (next == a) return;
    a = next;
  }
}

void join_strips(const Strip& upper_strip, const Strip& lower_strip, bool diagonally,
                 uint32_t* parents) {
  const Strip above = upper_strip;
  const Strip below = lower_strip;
  // The last runs that have begun before the word.
  uint32_t run_above = above.first_run - 1;
  uint32_t run_below = below.first_run - 1;
  for (int64_t i = 0; i < above.words; ++i) {
    const uint64_t starts_above = run_starts(above, i);
    const uint64_t starts_below = run_starts(below, i);
    const uint64_t a = above.lower[i];
    const uint64_t b = below.upper[i];
    // One place for each stretch of contact. Where that is between corners, it is the right one:
    // no other run can start just after the left one.
    const uint64_t left_a = left_of(above.lower, i);
    const uint64_t left_b = left_of(below.upper, i);
    uint64_t contacts = a & b & ~(left_a & left_b);
    if (diagonally) contacts |= (b & left_a & ~a & ~left_b) | (a & left_b & ~b & ~left_a);
    for (; contacts != 0; contacts &= contacts - 1) {
      const uint64_t so_far = contacts ^ (contacts - 1);
      join_trees(parents, run_below + count_of(starts_below & so_far),
                 run_above + count_of(starts_above & so_far));
    }
    run_above += count_of(starts_above);
    run_below += count_of(starts_below);
  }
}

void write_labels(const Strip& given, const uint64_t* row, const uint32_t* labels, int32_t* out,
                  int64_t width) {
  const Strip strip = given;
  const Ints own_bit = hn::Set(ints, 1) << hn::Iota(ints, 0);
  const auto* last = reinterpret_cast<const int32_t*>(labels) + strip.first_run - 1;
  for_each_block<64>(width, [&](int64_t x, auto count) FOVEAL_INLINE {
    const uint64_t starts = run_starts(strip, x / 64);
    const uint64_t pixels = row[x / 64];
    const auto part = [](uint64_t bits, int64_t i)
                          FOVEAL_INLINE { return hn::Set(ints, static_cast<int32_t>(bits >> i)); };
    const auto write = [&](const auto& labels_at) FOVEAL_INLINE {
      for (int64_t i = 0; i < 64; i += lanes) {
        put(hn::IfThenElseZero(hn::TestBit(part(pixels, i), own_bit), labels_at(i)), ints,
            out + x + i, count - i);
      }
    };
    if (starts == 0) return write([label = hn::Set(ints, *last)](int64_t /*i*/) { return label; });
    // No more than every second lane starts a run, so one vector holds all the labels.
    write([&](int64_t i) FOVEAL_INLINE {
      const auto begun =
          hn::BitCast(Tag<uint32_t>(), part(starts, i) & (own_bit + own_bit - hn::Set(ints, 1)));
      const Ints found = hn::TableLookupLanes(hn::LoadU(ints, last),
                                              hn::IndicesFromVec(ints, hn::PopulationCount(begun)));
      last += count_of(starts >> i & low_bits(lanes));
      return found;
    });
  });
}

// Directions go anticlockwise on the screen, from the right.
constexpr int step_x[8] = {1, 1, 0, -1, -1, -1, 0, 1};
constexpr int step_y[8] = {0, -1, -1, -1, 0, 1, 1, 1};
constexpr int rightwards = 0;
constexpr int leftwards = 4;

// `square` has the 3×3 pixels around one, row by row.
constexpr bool has_neighbour(uint32_t square, int direction) {
  return (square >> (4 + 3 * step_y[direction] + step_x[direction]) & 1) != 0;
}

// By the direction of the last step and by the square: the next direction, and the cracks that the
// turn towards it passes.
struct Turns {
  static constexpr int left_crack = 3;
  static constexpr int right_crack = 4;

  uint8_t table[8][512] = {};

  constexpr Turns() {
    for (int i = 0; i < 8 * 512; ++i) {
      int direction = (i / 512 + 5) % 8;
      int passed = 0;
      for (int tried = 0; tried < 8 && !has_neighbour(i % 512, direction); ++tried) {
        passed |= (direction == leftwards) << left_crack | (direction == rightwards) << right_crack;
        direction = (direction + 1) % 8;
      }
      table[i / 512][i % 512] = static_cast<uint8_t>(direction | passed);
    }
  }
};
constexpr Turns turns;

template <bool FindsParents>
class Tracer {
 public:
  explicit Tracer(const ContourSearch& search) : s_(search) {
    for (int d = 0; d < 8; ++d) {
      moves_[d] = step_y[d] * 64 * s_.words + step_x[d];
      point_moves_[d] = step_y[d] * (int64_t{1} << 32) + step_x[d];
    }
    uint32_t rank = 0;
    for (int64_t i = 0; FindsParents && i < s_.height * s_.words; ++i) {
      s_.ranks[i] = std::exchange(rank, rank + count_of(cracks_in(i)));
    }
  }

  int64_t trace_all() {
    for (int64_t y = 0; y < s_.height; ++y) {
      // Of a contour that has been traced. It is followed only for `outer_only`.
      bool is_inside = false;
      for (int64_t i = y * s_.words; i < (y + 1) * s_.words; ++i) {
        uint64_t cracks = cracks_in(i);
        if (cracks == 0) continue;
        const auto is_inside_after = [&](uint64_t passed) FOVEAL_INLINE {
          return passed == 0 ? is_inside : (s_.bits[i] >> (63 - __builtin_clzll(passed)) & 1) != 0;
        };
        while ((cracks &= ~s_.passed[i]) != 0) {
          if (s_.outer_only && is_inside_after(s_.passed[i] & bits_before(cracks))) {
            cracks &= ~bits_before(s_.passed[i] & ~bits_before(cracks));
          } else {
            begin_contour(y, 64 * i + __builtin_ctzll(cracks));
          }
        }
        is_inside = is_inside_after(s_.passed[i]);
      }
    }
    return count_;
  }

 private:
  HWY_INLINE uint64_t cracks_in(int64_t i) const {
    return s_.bits[i] ^ (s_.bits[i] << 1 | s_.bits[i - 1] >> 63);
  }

  HWY_INLINE uint32_t rank_of(int64_t place) const {
    return s_.ranks[place >> 6] +
           count_of(cracks_in(place >> 6) & ((uint64_t{1} << (place & 63)) - 1));
  }

  HWY_INLINE uint32_t square_at(int64_t place) const {
    const auto* middle = reinterpret_cast<const uint8_t*>(s_.bits) + ((place - 1) >> 3);
    const auto row = [&](int64_t down) FOVEAL_INLINE {
      uint16_t pair = 0;
      std::memcpy(&pair, middle + down * 8 * s_.words, sizeof pair);
      return uint32_t{pair} >> ((place - 1) & 7) & 7;
    };
    return row(-1) + 8 * row(0) + 64 * row(1);
  }

  // The crack before it in its row belongs to its parent or to a sibling.
  int32_t parent_at(int64_t y, int64_t crack, bool is_hole) const {
    if (!FindsParents || rank_of(crack) == s_.ranks[y * s_.words]) return -1;
    const int32_t last = s_.owners[rank_of(crack) - 1];
    return s_.contours[last].is_hole == is_hole ? s_.contours[last].parent : last;
  }

  HWY_INLINE void begin_contour(int64_t y, int64_t crack) {
    const bool is_hole = (s_.bits[crack >> 6] >> (crack & 63) & 1) == 0;
    const int32_t parent = parent_at(y, crack, is_hole);
    const int64_t start = crack - (is_hole ? 1 : 0);
    // The last pixel is the first neighbour clockwise from the crack.
    const uint32_t square = square_at(start);
    int back = is_hole ? rightwards : leftwards;
    for (int tried = 0; tried < 8 && !has_neighbour(square, back); ++tried) back = (back + 7) % 8;
    follow(start, y << 32 | (start - 64 * y * s_.words), back ^ 4, !has_neighbour(square, back));
    s_.contours[count_++] = {used_, parent, is_hole};
  }

  // The loop has no branch but its end, since none could be predicted.
  HWY_INLINE void follow(int64_t start, int64_t point, int last_step, bool is_alone) {
    const int64_t keeps_all = !s_.corners_only || is_alone;
    int64_t place = start;
    int step = last_step;
    do {
      const int turn = turns.table[step][square_at(place)];
      const uint64_t left = turn >> Turns::left_crack & 1;
      const uint64_t right = turn >> Turns::right_crack;
      s_.passed[place >> 6] |= left << (place & 63);
      s_.passed[(place + 1) >> 6] |= right << ((place + 1) & 63);
      if constexpr (FindsParents) {
        const int64_t rank = rank_of(place);
        const auto has_left = static_cast<int64_t>(cracks_in(place >> 6) >> (place & 63) & 1);
        // What has not been passed goes to a spare entry before the first.
        s_.owners[(rank + 1) * static_cast<int64_t>(left) - 1] = count_;
        s_.owners[(rank + has_left + 1) * static_cast<int64_t>(right) - 1] = count_;
      }
      std::memcpy(s_.points + 2 * used_, &point, sizeof point);
      used_ += keeps_all | ((turn & 7) != step);
      step = turn & 7;
      place += moves_[step];
      point += point_moves_[step];
    } while ((((place ^ start) | (step ^ last_step)) != 0) & !is_alone);
  }

  const ContourSearch s_;
  int64_t moves_[8];
  // A point is x and y in one word.
  int64_t point_moves_[8];
  int32_t count_ = 0;
  int64_t used_ = 0;
};

int64_t trace_contours(const ContourSearch& search) {
  return search.owners != nullptr ? Tracer<true>(search).trace_all()
                                  : Tracer<false>(search).trace_all();
}

constexpr BitMaskKernels table = {pack,        count_runs,   count_differences, list_cracks,
                                  join_strips, write_labels, trace_contours};

}  // namespace

template <Isa isa>
const BitMaskKernels& BitMaskKernels::compiled() {
  return table;
}
template const BitMaskKernels& BitMaskKernels::compiled<this_isa>();

}  // namespace foveal::cpu
