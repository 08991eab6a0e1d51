#include "cpu/kernels/vision/distances.hpp"
#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {

namespace {

constexpr int64_t word_lanes = lanes_for<uint16_t>;
// For each pixel, a scan costs as much as so many steps of a vector.
constexpr int64_t steps_per_scan = 6;

HWY_INLINE Words word(int64_t value) { return hn::Set(words, static_cast<uint16_t>(value)); }

void descend(const uint8_t* mask, const uint16_t* above, uint16_t* heights, int64_t size) {
  cover<word_lanes>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Words before = above != nullptr ? get(words, above + i, count) : word(no_height);
    put(hn::IfThenZeroElse(widen<uint16_t>(mask + i, count) == word(0),
                           hn::SaturatedAdd(before, word(1))),
        words, heights + i, count);
  });
}

void ascend(const uint16_t* below, uint16_t* heights, int64_t size) {
  for_each_block<word_lanes>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    put(hn::Min(get(words, heights + i, count),
                hn::SaturatedAdd(get(words, below + i, count), word(1))),
        words, heights + i, count);
  });
}

// For l2 the words are squares. They saturate, but only beyond what a search can find.
template <DistanceKind kind>
bool search_by(const uint16_t* heights, uint16_t* line, float* out, int64_t size) {
  constexpr bool squares = kind == DistanceKind::l2;
  cover<word_lanes>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Words height = get(words, heights + i, count);
    put(squares
            ? hn::IfThenElse(is_at_least(word(UINT8_MAX), height), height * height, word(no_height))
            : height,
        words, line + i, count);
  });
  int64_t steps_left = steps_per_scan * size + max_search;
  for (int64_t i = 0; i < size; i += word_lanes) {
    Words best =
        hn::IfThenElseZero(hn::FirstN(words, lesser(size - i, word_lanes)), get(words, line + i));
    int64_t d = 1;
    for (Words cost = word(1), growth = word(squares ? 3 : 1);
         !hn::AllTrue(words, is_at_least(cost, best));) {
      if (d > max_search) return false;
      FOVEAL_UNROLL
      for (int step = 0; step < 4; ++step, ++d) {
        const Words nearer =
            hn::Min(hn::LoadU(words, line + i - d), hn::LoadU(words, line + i + d));
        best = hn::Min(best, kind == DistanceKind::chessboard ? hn::Max(nearer, cost)
                                                              : hn::SaturatedAdd(nearer, cost));
        cost += growth;
        if (squares) growth += word(2);
      }
    }
    if ((steps_left -= d) < 0) return false;
    constexpr hn::Half<Tag<uint16_t>> half;
    const auto write = [&](hn::Vec<decltype(half)> part, int64_t at) FOVEAL_INLINE {
      const Floats value = hn::ConvertTo(floats, hn::PromoteTo(ints, part));
      if (at < size) {
        store(squares && d > 1 ? hn::Sqrt(value) : value, out + at, lesser(size - at, lanes));
      }
    };
    write(hn::LowerHalf(half, best), i);
    write(hn::UpperHalf(half, best), i + lanes);
  }
  return true;
}

bool search(DistanceKind kind, const uint16_t* heights, uint16_t* line, float* out, int64_t size) {
  return (kind == DistanceKind::l2 ? search_by<DistanceKind::l2>
          : kind == DistanceKind::l1
              ? search_by<DistanceKind::l1>
              : search_by<DistanceKind::chessboard>)(heights, line, out, size);
}

void take_roots(float* values, int64_t size) {
  for_each_vector(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    store(hn::Sqrt(load(values + i, count)), values + i, count);
  });
}

constexpr DistanceKernels table = {descend, ascend, search, take_roots};

}  // namespace

template <Isa isa>
const DistanceKernels& DistanceKernels::compiled() {
  return table;
}
template const DistanceKernels& DistanceKernels::compiled<this_isa>();

}  // namespace foveal::cpu
