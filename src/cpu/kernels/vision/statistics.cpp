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

template <class Term>
HWY_INLINE double sum_as_doubles(const float* pixels, int64_t size, const Term& term) {
  constexpr int64_t step = lanes_for<double>;
  auto sums = quad_of([](int) FOVEAL_INLINE { return hn::Zero(doubles); });
  for_each_block<4 * step>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    sums = quad_of([&](int j) FOVEAL_INLINE {
      auto value = term(widen<double>(pixels + i + j * step, count - j * step));
      if constexpr (std::is_same_v<decltype(count), int64_t>) {
        value = hn::IfThenElseZero(hn::Iota(doubles, j * step) < hn::Set(doubles, count), value);
      }
      return sums.v[j] + value;
    });
  });
  return hn::GetLane(hn::SumOfLanes(doubles, (sums.v[0] + sums.v[1]) + (sums.v[2] + sums.v[3])));
}

void moments(const float* pixels, int64_t size, double (&result)[2]) {
  result[0] = sum_as_doubles(pixels, size, [](auto v) FOVEAL_INLINE { return v; }) /
              static_cast<double>(size);
  const auto mean = hn::Set(doubles, result[0]);
  result[1] =
      sum_as_doubles(pixels, size, [&](auto v) FOVEAL_INLINE { return (v - mean) * (v - mean); });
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
  if (type == DataType::u8) {
    return range_of<uint8_t>(static_cast<const uint8_t*>(pixels), size, 0, 255);
  }
  if (type == DataType::f32) {
    return range_of(static_cast<const float*>(pixels), size, -infinity, infinity);
  }
  return range_of<int16_t>(static_cast<const int16_t*>(pixels), size, INT16_MIN, INT16_MAX);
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
  if (type == DataType::u8) return find_in(static_cast<const uint8_t*>(pixels), size, value);
  if (type == DataType::f32) return find_in(static_cast<const float*>(pixels), size, value);
  return find_in(static_cast<const int16_t*>(pixels), size, value);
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

void integrate_floats(const float* pixels, double* columns, int64_t step, double* out,
                      int64_t size) {
  for_each_block<lanes_for<double>>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    put(get(doubles, columns + i) + widen<double>(pixels + i, count), doubles, columns + i);
  });
  for (int64_t channel = 0; out != nullptr && channel < step; ++channel) {
    double total = 0;
    for (int64_t i = channel; i < size; i += step) out[i] = total += columns[i];
  }
}

constexpr StatisticsKernels table = {count_bytes, sum_bytes,       moments,         range,
                                     find,        integrate_bytes, integrate_floats};

}  // namespace

template <Isa isa>
const StatisticsKernels& StatisticsKernels::compiled() {
  return table;
}
template const StatisticsKernels& StatisticsKernels::compiled<this_isa>();

}  // namespace foveal::cpu
