#include "cpu/kernels/vision/rank.hpp"

#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {

namespace {

// The compiler drops whatever of a network its user does not need.
template <class V, int Count>
HWY_INLINE void sort_vectors(V (&v)[Count]) {
  const auto order = [&](int i, int j) FOVEAL_INLINE {
    const V low = hn::Min(v[i], v[j]);
    v[j] = hn::Max(v[i], v[j]);
    v[i] = low;
  };
  if constexpr (Count == 3) {
    order(0, 2), order(0, 1), order(1, 2);
  } else {
    order(0, 3), order(1, 4), order(0, 2), order(1, 3), order(0, 1);
    order(2, 4), order(1, 2), order(3, 4), order(2, 3);
  }
}

template <class V, class... More>
HWY_INLINE V middle_of(V first, More... more) {
  V v[] = {first, more...};
  sort_vectors(v);
  return v[sizeof...(more) / 2];
}

template <class T>
struct Ranks {
  using V = Vector<T>;
  static constexpr Tag<T> tag{};
  static constexpr int64_t step = lanes_for<T>;

  // Finds the result's bits from the top, by counting the keys below each candidate.
  template <class Key>
  static void search(const void* const* rows, int64_t taps, T* out, int64_t size) {
    constexpr Tag<Key> keys;
    constexpr hn::RebindToUnsigned<Tag<Key>> counts;
    constexpr int64_t width = lanes_for<Key>;
    constexpr int bits = 8 * sizeof(T);
    // Flips a float's bits so that they sort as a signed integer does, and back.
    const auto sortable = [](Ints v) FOVEAL_INLINE {
      return hn::Xor(v, hn::And(hn::BroadcastSignBit(v), hn::Set(ints, INT32_MAX)));
    };
    for (int64_t i = 0; i < size; i += width) {
      const auto key = [&](int64_t t) FOVEAL_INLINE {
        const T* from = static_cast<const T*>(rows[t]) + i;
        if constexpr (sizeof(T) <= 2) {
          return widen<Key>(from);
        } else {
          return sortable(hn::BitCast(ints, load(from)));
        }
      };
      auto found = hn::Set(keys, hwy::LimitsMin<Key>());
      for (int bit = bits - 1; bit >= 0; --bit) {
        const auto candidate = hn::Xor(found, hn::Set(keys, static_cast<Key>(1U << bit)));
        auto below = hn::Zero(keys);
        for (int64_t t = 0; t < taps; ++t) {
          below = hn::IfThenElse(key(t) < candidate, below + hn::Set(keys, 1), below);
        }
        const auto is_above = hn::BitCast(counts, below) > hn::Set(counts, taps / 2);
        found = hn::IfThenElse(hn::RebindMask(keys, is_above), found, candidate);
      }
      if constexpr (sizeof(T) == 4) {
        store(hn::BitCast(floats, sortable(found)), out + i, lesser(size - i, width));
      } else if constexpr (std::is_same_v<Key, T>) {
        put(found, tag, out + i, size - i);
      } else {
        const Shorts whole = hn::BitCast(shorts, found);
        put(narrow<uint8_t>(whole, whole), bytes, out + i, lesser(size - i, width));
      }
    }
  }

  static void median(const void* const* rows, int64_t taps, void* out, int64_t size) {
    if constexpr (sizeof(T) == 1) {
      (taps < 256 ? search<uint8_t> : search<uint16_t>)(rows, taps, static_cast<T*>(out), size);
    } else {
      search<std::conditional_t<sizeof(T) == 2, T, int32_t>>(rows, taps, static_cast<T*>(out),
                                                             size);
    }
  }

  template <int Count>
  struct Pointers {
    T* at[Count];

    explicit Pointers(const void* const* rows) {
      for (int y = 0; y < Count; ++y) at[y] = static_cast<T*>(const_cast<void*>(rows[y]));
    }
  };

  // For each of some lines, a vector for each of a window's columns, sorted.
  template <int Count, int Side>
  static HWY_INLINE void get_sorted(const Pointers<Count>& lines, int64_t i, int64_t pixel,
                                    V (&a)[Count][Side]) {
    FOVEAL_UNROLL
    for (int y = 0; y < Count; ++y) {
      FOVEAL_UNROLL
      for (int x = 0; x < Side; ++x) a[y][x] = get(tag, lines.at[y] + i + x * pixel);
      sort_vectors(a[y]);
    }
  }

  // A square with sorted rows and columns has its median on the middle diagonals.
  static void median3(const void* const* rows, int64_t pixel, void* upper, void* lower,
                      int64_t size) {
    const Pointers<4> lines(rows);
    cover<step>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      V a[4][3];
      get_sorted(lines, i, pixel, a);
      const auto with = [&](const V(&own)[3]) FOVEAL_INLINE {
        return middle_of(hn::Max(hn::Max(a[1][0], a[2][0]), own[0]),
                         middle_of(a[1][1], own[1], a[2][1]),
                         hn::Min(hn::Min(a[1][2], a[2][2]), own[2]));
      };
      put(with(a[3]), tag, static_cast<T*>(lower) + i, count);
      put(with(a[0]), tag, static_cast<T*>(upper) + i, count);
    });
  }

  static void sort_columns(const void* const* rows, void* const* sorted, int64_t size) {
    const Pointers<5> from(rows);
    const Pointers<5> to(sorted);
    cover<step>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      V column[5];
      FOVEAL_UNROLL
      for (int y = 0; y < 5; ++y) column[y] = get(tag, from.at[y] + i, count);
      sort_vectors(column);
      FOVEAL_UNROLL
      for (int y = 0; y < 5; ++y) put(column[y], tag, to.at[y] + i);
    });
  }

  static void median5(const void* const* sorted, int64_t pixel, void* out, int64_t size) {
    const Pointers<5> lines(sorted);
    cover<step>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      V a[5][5];
      get_sorted(lines, i, pixel, a);
      put(middle_of(hn::Max(hn::Max(a[0][3], a[1][2]), hn::Max(a[2][1], a[3][0])),
                    middle_of(a[0][4], a[1][3], a[2][2], a[3][1], a[4][0]),
                    hn::Min(hn::Min(a[1][4], a[2][3]), hn::Min(a[3][2], a[4][1]))),
          tag, static_cast<T*>(out) + i, count);
    });
  }

  static void suppress(const void* const* rows, int64_t pixel, void* out, int64_t size) {
    cover<step>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      const auto at = [&](int place) FOVEAL_INLINE {
        return get(tag, static_cast<const T*>(rows[place / 3]) + i + place % 3 * pixel);
      };
      const auto greatest = [&](int first) FOVEAL_INLINE {
        return hn::Max(hn::Max(at(first), at(first + 1)), hn::Max(at(first + 2), at(first + 3)));
      };
      put(hn::IfThenElseZero(hn::And(is_at_least(at(4), greatest(0)), at(4) > greatest(5)), at(4)),
          tag, static_cast<T*>(out) + i, count);
    });
  }

  static constexpr RankFunctions table = {median, median3, sort_columns, median5, suppress};
};

void slide_counts(const uint8_t* entering, const uint8_t* leaving, ColumnCounts* columns,
                  int64_t size) {
  for (int64_t x = 0; x < size; ++x) {
    const Bytes in = hn::Set(bytes, entering[x]);
    const Bytes out = hn::Set(bytes, leaving == nullptr ? 0 : leaving[x]);
    const Bytes gone = hn::Set(bytes, leaving == nullptr ? 0 : 1);
    FOVEAL_UNROLL
    for (int64_t first = 0; first < 256; first += quad_size) {
      const Bytes values = hn::Iota(bytes, first);
      uint8_t* counts = columns[x].at_most + first;
      put(get(bytes, counts) + hn::IfThenZeroElse(values < in, hn::Set(bytes, 1)) -
              hn::IfThenZeroElse(values < out, gone),
          bytes, counts);
    }
  }
}

// The result is the number of values that have no more than `rank` pixels at or below them.
void rank_across(const ColumnCounts* columns, int64_t step, int64_t count, int64_t rank,
                 uint8_t* out, int64_t size) {
  constexpr int64_t width = lanes_for<uint16_t>;
  const Words limit = hn::Set(words, static_cast<uint16_t>(rank + 1));
  for (int64_t channel = 0; channel < step; ++channel) {
    Words window[256 / width];
    for (Words& part : window) part = hn::Zero(words);
    for (int64_t x = channel - (count - 1) * step; x < size; x += step) {
      size_t value = 0;
      FOVEAL_UNROLL
      for (int64_t j = 0; j < 256 / width; ++j) {
        window[j] += widen<uint16_t>(columns[x + (count - 1) * step].at_most + j * width);
        if (x < 0) continue;
        value += hn::CountTrue(words, window[j] < limit);
        window[j] -= widen<uint16_t>(columns[x].at_most + j * width);
      }
      if (x >= 0) out[x] = static_cast<uint8_t>(value);
    }
  }
}

const RankFunctions& functions_of(DataType type) {
  return *with_any_pixel(type, []<class T>(T) { return &Ranks<T>::table; });
}

constexpr RankKernels table = {functions_of, slide_counts, rank_across};

}  // namespace

template <Isa isa>
const RankKernels& RankKernels::compiled() {
  return table;
}
template const RankKernels& RankKernels::compiled<this_isa>();

}  // namespace foveal::cpu
