#include "cpu/kernels/vision/statistics.hpp"

#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {

namespace {

constexpr Tag<double> doubles;

// Scattered increments have no faster form in vectors.
void count_bytes(const uint8_t* pixels, int64_t size, ByteCounts& counts) {
  int64_t i = 0;
  for (; i + ByteCounts::ways <= size; i += ByteCounts::ways) {
    uint64_t eight = 0;
    std::memcpy(&eight, pixels + i, sizeof eight);
    FOVEAL_UNROLL
    for (int way = 0; way < ByteCounts::ways; ++way) ++counts.tables[way][eight >> (8 * way) & 255];
  }
  for (; i < size; ++i) ++counts.tables[0][pixels[i]];
}

void sum_bytes(const uint8_t* pixels, int64_t size, uint64_t (&sums)[2]) {
  constexpr Tag<uint64_t> longs;
  // So many squares fit in 31 bits, all lanes together.
  constexpr int64_t chunk = 1 << 15;
  for (int64_t first = 0; first < size; first += chunk) {
    auto plain = hn::Zero(longs);
    Ints squares = hn::Zero(ints);
    for_each_block<quad_size>(
        lesser(chunk, size - first), [&](int64_t i, auto count) FOVEAL_INLINE {
          const Bytes v = get(bytes, pixels + first + i, count);
          fetch_ahead<1>(pixels + first + i);
          const Shorts even = hn::And(hn::BitCast(shorts, v), hn::Set(shorts, 255));
          const Shorts odd = hn::BitCast(shorts, hn::ShiftRight<8>(hn::BitCast(words, v)));
          plain += hn::SumsOf8(v);
          squares += multiply_pairs(even, even) + multiply_pairs(odd, odd);
        });
    sums[0] += hn::GetLane(hn::SumOfLanes(longs, plain));
    sums[1] += hn::GetLane(hn::SumOfLanes(ints, squares));
  }
}

template <class T, class Count>
HWY_INLINE Vector<double> get_doubles(const T* from, Count count) {
  if constexpr (std::is_same_v<T, float>) {
    return widen<double>(from, count);
  } else {
    constexpr hn::Rebind<int32_t, Tag<double>> half;
    return hn::PromoteTo(doubles,
                         hn::PromoteTo(half, get(hn::Rebind<T, Tag<double>>(), from, count)));
  }
}

// Sums are taken about the first pixel, so that a large offset costs no accuracy.
template <class T>
void moments_of(const T* pixels, int64_t channels, int64_t size, double (*result)[2]) {
  // A multiple of every number of channels, so that each lane keeps to one.
  constexpr int ways = 6;
  constexpr int64_t step = lanes_for<double>;
  // So many vectors hold whole pixels.
  const int period = channels == 3 ? 3 : channels > step ? 2 : 1;
  double lines[3][3 * step];
  for (int64_t c = 0; c < channels; ++c) {
    const double origin = __builtin_isfinite(static_cast<double>(pixels[c])) ? pixels[c] : 0;
    for (int64_t i = c; i < period * step; i += channels) lines[0][i] = origin;
  }
  Vector<double> origins[ways];
  FOVEAL_UNROLL
  for (int j = 0; j < ways; ++j) {
    origins[j] = get(doubles, lines[0] + (period == 3 ? j % 3 : j & (period - 1)) * step);
  }
  Vector<double> sums[ways];
  Vector<double> squares[ways];
  for (int j = 0; j < ways; ++j) sums[j] = squares[j] = hn::Zero(doubles);
  for_each_block<ways * step>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    FOVEAL_UNROLL
    for (int j = 0; j < ways; ++j) {
      auto v = get_doubles(pixels + i + j * step, count - j * step) - origins[j];
      if constexpr (std::is_same_v<decltype(count), int64_t>) {
        v = hn::IfThenElseZero(hn::Iota(doubles, j * step) < hn::Set(doubles, count), v);
      }
      sums[j] += v;
      squares[j] = hn::MulAdd(v, v, squares[j]);
    }
  });
  const auto fold = [&](const Vector<double>(&parts)[ways], double* line) FOVEAL_INLINE {
    if (period == 3) {
      for (int j = 0; j < 3; ++j) put(parts[j] + parts[j + 3], doubles, line + j * step);
      return;
    }
    const auto odd = parts[1] + parts[3] + parts[5];
    put(parts[0] + parts[2] + parts[4] + (period == 1 ? odd : hn::Zero(doubles)), doubles, line);
    put(odd, doubles, line + step);
  };
  fold(sums, lines[1]);
  fold(squares, lines[2]);
  const int64_t width = size / channels;
  for (int64_t c = 0; c < channels; ++c) {
    double totals[2] = {};
    for (int64_t i = c; i < period * step; i += channels) {
      totals[0] += lines[1][i];
      totals[1] += lines[2][i];
    }
    const double shift = totals[0] / static_cast<double>(width);
    const double spread = totals[1] - totals[0] * shift;
    result[c][0] = lines[0][c] + shift;
    result[c][1] = spread < 0 ? 0 : spread;
  }
}

void moments(DataType type, const void* pixels, int64_t channels, int64_t size,
             double (*result)[2]) {
  with_pixel_type<uint16_t, int16_t, float>(
      type, [&]<class T>(T) { moments_of(static_cast<const T*>(pixels), channels, size, result); });
}

void find_bins(DataType type, const void* pixels, const Bins& bins, const int32_t* offsets,
               int32_t* out, int64_t size) {
  constexpr hn::Rebind<int32_t, Tag<double>> half;
  const auto low = hn::Set(doubles, bins.low);
  const auto high = hn::Set(doubles, bins.high);
  const auto per_unit = hn::Set(doubles, bins.count / (bins.high - bins.low));
  const auto none = hn::Set(doubles, bins.count);
  const auto last = hn::Set(doubles, bins.count - 1);
  with_pixel_type<uint16_t, int16_t, float>(type, [&]<class T>(T) {
    for_each_block<48>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      for (int64_t j = 0; j < 48; j += lanes_for<double>) {
        const auto v = get_doubles(static_cast<const T*>(pixels) + i + j, count - j);
        const auto bin =
            hn::IfThenElse(hn::And(v >= low, v < high), hn::Min((v - low) * per_unit, last), none);
        put(hn::DemoteTo(half, bin) + get(half, offsets + j), half, out + i + j);
      }
    });
  });
}

template <class T>
Range range_of(const T* pixels, int64_t size, T lowest, T highest) {
  constexpr Tag<T> tag;
  constexpr int64_t step = lanes_for<T>;
  T least[step];
  T greatest[step];
  auto low = quad_of([&](int) FOVEAL_INLINE { return hn::Set(tag, highest); });
  auto high = quad_of([&](int) FOVEAL_INLINE { return hn::Set(tag, lowest); });
  // With the pixel first, x86 passes over a NaN, as Highway's NEON does in any order.
  // Between the two ends, no load straddles cache lines.
  const auto skew = static_cast<int64_t>(reinterpret_cast<uintptr_t>(pixels) % 64 / sizeof(T));
  for (int64_t i = -skew; size >= 4 * step && i < size; i += 4 * step) {
    const T* from = pixels + lesser(i < 0 ? 0 : i, size - 4 * step);
    fetch_ahead<4>(from);
    low =
        quad_of([&](int j) FOVEAL_INLINE { return hn::Min(get(tag, from + j * step), low.v[j]); });
    high =
        quad_of([&](int j) FOVEAL_INLINE { return hn::Max(get(tag, from + j * step), high.v[j]); });
  }
  put(hn::Min(hn::Min(low.v[0], low.v[1]), hn::Min(low.v[2], low.v[3])), tag, least);
  put(hn::Max(hn::Max(high.v[0], high.v[1]), hn::Max(high.v[2], high.v[3])), tag, greatest);
  for (const T value : least) highest = value < highest ? value : highest;
  for (const T value : greatest) lowest = value > lowest ? value : lowest;
  for (int64_t i = 0; size < 4 * step && i < size; ++i) {
    highest = pixels[i] < highest ? pixels[i] : highest;
    lowest = pixels[i] > lowest ? pixels[i] : lowest;
  }
  return {static_cast<float>(highest), static_cast<float>(lowest)};
}

Range range(DataType type, const void* pixels, int64_t size) {
  if (type == DataType::f32) {
    return range_of(static_cast<const float*>(pixels), size, -infinity, infinity);
  }
  return with_pixel_type<uint8_t, uint16_t, int16_t>(type, [&]<class T>(T) {
    return range_of(static_cast<const T*>(pixels), size, hwy::LimitsMin<T>(), hwy::LimitsMax<T>());
  });
}

template <class T>
int64_t find_in(const T* pixels, int64_t size, float wanted) {
  constexpr Tag<T> tag;
  const T value = static_cast<T>(wanted);
  int64_t i = 0;
  while (i + lanes_for<T> <= size &&
         hn::AllFalse(tag, get(tag, pixels + i) == hn::Set(tag, value))) {
    i += lanes_for<T>;
  }
  while (i < size && pixels[i] != value) ++i;
  return i;
}

int64_t find(DataType type, const void* pixels, int64_t size, float value) {
  return with_any_pixel(
      type, [&]<class T>(T) { return find_in(static_cast<const T*>(pixels), size, value); });
}

void integrate_bytes(const uint8_t* pixels, int32_t* columns, int64_t step, int32_t* out,
                     int64_t size) {
  // Each round adds the lane that is `step`, then twice and four times as far back.
  constexpr int rounds = __builtin_ctz(lanes);
  const Ints lane = hn::Iota(ints, 0);
  Ints back[rounds];
  for (int round = 0; round < rounds; ++round) {
    back[round] = lane - hn::Set(ints, static_cast<int32_t>(step << round));
  }
  int32_t carried[lanes];
  for (int64_t i = 0; i < lanes; ++i) carried[i] = static_cast<int32_t>(lanes - step + i % step);
  const auto carry_from = hn::SetTableIndices(ints, carried);
  Ints total = hn::Zero(ints);
  for_each_block<lanes>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    Ints sum = get(ints, columns + i) + widen<int32_t>(pixels + i, count);
    put(sum, ints, columns + i);
    if (out == nullptr) return;
    fetch_ahead<1>(out + i);
    FOVEAL_UNROLL
    for (const Ints& from : back) {
      const auto indices = hn::IndicesFromVec(ints, hn::Max(from, hn::Zero(ints)));
      sum += hn::IfThenZeroElse(from < hn::Zero(ints), hn::TableLookupLanes(sum, indices));
    }
    total = sum + hn::TableLookupLanes(total, carry_from);
    put(total, ints, out + i, count);
  });
}

template <class Sum, int Step>
void running_totals(const Sum* columns, Sum* out, int64_t size) {
  Sum totals[Step] = {};
  for (int64_t i = 0; i < size; i += Step) {
    FOVEAL_UNROLL
    for (int c = 0; c < Step; ++c) out[i + c] = totals[c] += columns[i + c];
  }
}

void integrate_wide(DataType type, const void* pixels, void* columns, int64_t step, void* out,
                    int64_t size) {
  with_any_pixel(type, [&]<class T>(T) {
    using Sum = std::conditional_t<std::is_same_v<T, float>, double, int64_t>;
    const T* HWY_RESTRICT row = static_cast<const T*>(pixels);
    Sum* HWY_RESTRICT sums = static_cast<Sum*>(columns);
    for (int64_t i = 0; i < size; ++i) sums[i] += row[i];
    static constexpr void (*totals[])(const Sum*, Sum*, int64_t) = {
        running_totals<Sum, 1>, running_totals<Sum, 2>, running_totals<Sum, 3>,
        running_totals<Sum, 4>};
    if (out != nullptr) totals[step - 1](sums, static_cast<Sum*>(out), size);
  });
}

constexpr StatisticsKernels table = {count_bytes, sum_bytes, moments,         find_bins,
                                     range,       find,      integrate_bytes, integrate_wide};

}  // namespace

template <Isa isa>
const StatisticsKernels& StatisticsKernels::compiled() {
  return table;
}
template const StatisticsKernels& StatisticsKernels::compiled<this_isa>();

}  // namespace foveal::cpu
