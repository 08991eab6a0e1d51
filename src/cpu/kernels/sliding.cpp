#include "cpu/kernels/sliding.hpp"

#include "cpu/kernels/halves.hpp"
#include "cpu/kernels/math.hpp"

namespace foveal::cpu {

namespace {

HWY_INLINE bool within(int64_t position, int64_t size) {
  return static_cast<uint64_t>(position) < static_cast<uint64_t>(size);
}

template <class T>
HWY_INLINE const T* input_of(const SlidingRow& row) {
  return static_cast<const T*>(row.x);
}

// Calls `use(elements)` with a map as its own type.
template <class Void, class Use>
HWY_INLINE void with_type(Void* map, DataType type, const Use& use) {
  constexpr bool is_const = std::is_const_v<Void>;
  if (has_bf16 && type == DataType::bf16) {
    return use(static_cast<std::conditional_t<is_const, const BFloat16, BFloat16>*>(map));
  }
  use(static_cast<std::conditional_t<is_const, const float, float>*>(map));
}

template <class Count>
HWY_INLINE void write(const SlidingRow& row, Floats v, int64_t pixel, int64_t c, Count count) {
  with_type(row.out, row.out_type, [&](auto* out) FOVEAL_INLINE {
    store(v, out + pixel * row.out_pixel_stride + c, count);
  });
}

// Outputs per step: their sums, a row of 7 weights and an input still fit 16 registers.
constexpr int strip = 7;

// Adds one input row to a strip. With a known window and stride, each pixel is loaded once for all
// the outputs that it reaches. Window 0 takes any window, stride and dilation.
template <int Window, int Stride, bool Edge, class T, class Count>
HWY_INLINE void add_row(const SlidingRow& row, const T* x, int64_t start, const float* weights,
                        Count count, Floats (&sums)[strip]) {
  if constexpr (Window == 0) {
    for (int64_t tap = 0; tap < row.window; ++tap) {
      const Floats weight = hn::Load(floats, weights + tap * lanes);
      FOVEAL_UNROLL
      for (int i = 0; i < strip; ++i) {
        const int64_t column = start + i * row.stride + tap * row.dilation;
        if (!Edge || within(column, row.input_width)) {
          sums[i] = hn::MulAdd(load(x + column * row.pixel_stride, count), weight, sums[i]);
        }
      }
    }
  } else {
    Floats weight[Window];
    FOVEAL_UNROLL
    for (int tap = 0; tap < Window; ++tap) weight[tap] = hn::Load(floats, weights + tap * lanes);
    FOVEAL_UNROLL
    for (int j = 0; j < (strip - 1) * Stride + Window; ++j) {
      if (Edge && !within(start + j, row.input_width)) continue;
      const Floats value = load(x + (start + j) * row.pixel_stride, count);
      FOVEAL_UNROLL
      for (int i = 0; i < strip; ++i) {
        const int tap = j - i * Stride;
        if (tap >= 0 && tap < Window) sums[i] = hn::MulAdd(value, weight[tap], sums[i]);
      }
    }
  }
}

// A Plain one only clamps, and writes the type that it reads.
template <class T, int Window, int Stride, bool Edge, bool Plain>
HWY_INLINE void depthwise_strip(const SlidingRow& row, const DepthwiseRow& filter,
                                int64_t first_output) {
  const int64_t start = first_output * row.stride - row.before;
  const int64_t outputs = Edge ? row.output_width - first_output : strip;
  for_each_vector(row.channels, [&](int64_t c, auto count) FOVEAL_INLINE {
    const float* weights = filter.weights + c / lanes * filter.weights_stride;
    Floats sums[strip];
    const Floats bias = filter.bias != nullptr ? load(filter.bias + c, count) : zeros();
    FOVEAL_UNROLL
    for (Floats& sum : sums) sum = bias;
    for (int64_t r = 0; r < row.row_count; ++r) {
      add_row<Window, Stride, Edge>(row, input_of<T>(row) + row.rows[r] + c, start,
                                    weights + filter.first_taps[r] * lanes, count, sums);
    }
    const auto for_each_output = [&](const auto& visit) FOVEAL_INLINE {
      FOVEAL_UNROLL
      for (int i = 0; i < strip; ++i) {
        if (i < outputs) visit(sums[i], first_output + i);
      }
    };
    if (!Plain && filter.residual != nullptr) {
      with_type(filter.residual, filter.residual_type, [&](const auto* residual) FOVEAL_INLINE {
        for_each_output([&](Floats& sum, int64_t column) FOVEAL_INLINE {
          sum += load(residual + column * filter.residual_pixel_stride + c, count);
        });
      });
    }
    with_curve(Plain ? UnaryKind::clip : filter.curve, filter.low, filter.high,
               has_bf16 && row.out_type == DataType::bf16, [&](const auto& curve) FOVEAL_INLINE {
                 FOVEAL_UNROLL
                 for (Floats& sum : sums) sum = curve(sum);
               });
    constexpr DataType own_type = sizeof(T) == 4 ? DataType::f32 : DataType::bf16;
    with_type(row.out, Plain ? own_type : row.out_type, [&](auto* out) FOVEAL_INLINE {
      for_each_output([&](Floats sum, int64_t column) FOVEAL_INLINE {
        store(sum, out + column * row.out_pixel_stride + c, count);
      });
    });
  });
}

template <class T, int Window, int Stride, bool Edge, bool Plain>
HWY_NOINLINE void depthwise_strips(const SlidingRow& given_row, const DepthwiseRow& given_filter,
                                   int64_t begin, int64_t end) {
  const SlidingRow row = given_row;
  const DepthwiseRow filter = given_filter;
  for (int64_t i = begin; i < end; i += strip) {
    depthwise_strip<T, Window, Stride, Edge, Plain>(row, filter, i);
  }
}

template <class T, int Window, int Stride, bool Plain>
HWY_INLINE void depthwise_parts(const SlidingRow& row, const DepthwiseRow& filter) {
  const int64_t reach = (strip - 1) * row.stride + (row.window - 1) * row.dilation;
  int64_t begin = 0;
  while (begin < row.output_width && begin * row.stride < row.before) begin += strip;
  int64_t end = begin;
  while (end + strip <= row.output_width &&
         end * row.stride - row.before + reach < row.input_width) {
    end += strip;
  }
  constexpr auto at_edge = depthwise_strips<T, Window, Stride, true, Plain>;
  if (begin == end) return at_edge(row, filter, 0, row.output_width);
  if (begin > 0) at_edge(row, filter, 0, begin);
  depthwise_strips<T, Window, Stride, false, Plain>(row, filter, begin, end);
  if (end < row.output_width) at_edge(row, filter, end, row.output_width);
}

template <class T, int Window, int Stride>
void depthwise_row(const SlidingRow& row, const DepthwiseRow& filter) {
  const bool is_plain = filter.residual == nullptr && !is_fused_curve(filter.curve) &&
                        (row.out_type == DataType::f32) == (sizeof(T) == 4);
  is_plain ? depthwise_parts<T, Window, Stride, true>(row, filter)
           : depthwise_parts<T, Window, Stride, false>(row, filter);
}

template <class T>
DepthwiseKernel depthwise_of(int64_t window, int64_t stride, int64_t dilation) {
  if (dilation == 1 && stride <= 2) {
    if (window == 3) return stride == 1 ? depthwise_row<T, 3, 1> : depthwise_row<T, 3, 2>;
    if (window == 5) return stride == 1 ? depthwise_row<T, 5, 1> : depthwise_row<T, 5, 2>;
    if (window == 7 && stride == 1) return depthwise_row<T, 7, 1>;
  }
  return depthwise_row<T, 0, 0>;
}

// The columns of a window, `dilation` apart, that lie in [low, high).
struct Columns {
  HWY_INLINE Columns(const SlidingRow& row, int64_t output, int64_t low, int64_t high)
      : begin(output * row.stride - row.before),
        end(lesser(begin + (row.window - 1) * row.dilation + 1, high)) {
    if (begin < low) begin += (low - begin + row.dilation - 1) / row.dilation * row.dilation;
  }
  int64_t begin;
  int64_t end;
};

// A larger window is summed in parts of its rows, which then go into a compensated sum.
constexpr int64_t plain_taps = 16;

template <class T, PoolingKind Kind, bool InParts, int Vectors, class Count>
HWY_INLINE void pool_pixel(const SlidingRow& row, Columns columns, int64_t c, Count count,
                           Floats factor, int64_t pixel) {
  Floats total[Vectors];
  CompensatedSum parts[Vectors];
  FOVEAL_UNROLL
  for (Floats& v : total) v = Kind == PoolingKind::max ? splat(-infinity) : zeros();
  const auto take = [&](int64_t r, int64_t begin, int64_t end) FOVEAL_INLINE {
    for (int64_t column = begin; column < end; column += row.dilation) {
      const T* x = input_of<T>(row) + row.rows[r] + column * row.pixel_stride + c;
      FOVEAL_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const Floats value = load(x + v * lanes, count);
        if constexpr (Kind == PoolingKind::max) total[v] = maximum(value, total[v]);
        if constexpr (Kind == PoolingKind::average) total[v] += value;
        if constexpr (Kind == PoolingKind::l2) total[v] = hn::MulAdd(value, value, total[v]);
      }
    }
  };
  const int64_t part_width = plain_taps * row.dilation;
  for (int64_t r = 0; r < row.row_count; ++r) {
    if constexpr (!InParts) take(r, columns.begin, columns.end);
    for (int64_t begin = columns.begin; InParts && begin < columns.end; begin += part_width) {
      take(r, begin, lesser(begin + part_width, columns.end));
      FOVEAL_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        parts[v].add(total[v]);
        total[v] = zeros();
      }
    }
  }
  FOVEAL_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    if constexpr (InParts) total[v] += parts[v].total();
    if constexpr (Kind == PoolingKind::average) total[v] *= factor;
    if constexpr (Kind == PoolingKind::l2) total[v] = hn::Sqrt(total[v]);
    write(row, total[v], pixel, c + v * lanes, count);
  }
}

template <class T, PoolingKind Kind, bool InParts = false>
void pool_row(const SlidingRow& given, const PoolingRow& pool) {
  const SlidingRow row = given;
  for (int64_t i = 0; i < row.output_width; ++i) {
    float factor = 1;
    if constexpr (Kind == PoolingKind::average) {
      const Columns counted(row, i, pool.first_counted, pool.end_counted);
      const int64_t divisor =
          pool.counted_rows * ((counted.end - counted.begin + row.dilation - 1) / row.dilation);
      if (divisor > 0) factor = 1 / static_cast<float>(divisor);
    }
    const Columns columns(row, i, 0, row.input_width);
    for_each_group<4>(row.channels, [&](auto vectors, int64_t c, auto count) FOVEAL_INLINE {
      pool_pixel<T, Kind, InParts, vectors>(row, columns, c, count, splat(factor), i);
    });
  }
}

template <class T, PoolingKind Kind>
void sum_row(const SlidingRow& row, const PoolingRow& pool) {
  (row.row_count * row.window > plain_taps ? pool_row<T, Kind, true> : pool_row<T, Kind>)(row,
                                                                                          pool);
}

constexpr int max_strip = 4;

// For a window of 3. Neighbours share the maxima of columns, and a column in the padding becomes a
// second look at the nearest one inside.
template <class T, int Stride>
void max_of_three(const SlidingRow& given) {
  const SlidingRow row = given;
  constexpr int width = (max_strip - 1) * Stride + 3;
  for (int64_t next = 0; next < row.output_width; next += max_strip) {
    const int64_t first = lesser(next, row.output_width - max_strip);
    int64_t offsets[width];
    FOVEAL_UNROLL
    for (int j = 0; j < width; ++j) {
      const int64_t column = first * Stride - row.before + j;
      offsets[j] = lesser(column < 0 ? 0 : column, row.input_width - 1) * row.pixel_stride;
    }
    for_each_vector(row.channels, [&](int64_t c, auto count) FOVEAL_INLINE {
      Floats columns[width];
      FOVEAL_UNROLL
      for (int j = 0; j < width; ++j) {
        columns[j] = load(input_of<T>(row) + row.rows[0] + c + offsets[j], count);
      }
      for (int64_t r = 1; r < row.row_count; ++r) {
        const T* x = input_of<T>(row) + row.rows[r] + c;
        FOVEAL_UNROLL
        for (int j = 0; j < width; ++j) {
          columns[j] = maximum(load(x + offsets[j], count), columns[j]);
        }
      }
      FOVEAL_UNROLL
      for (int i = 0; i < max_strip; ++i) {
        const Floats* window = columns + i * Stride;
        write(row, maximum(window[2], maximum(window[1], window[0])), first + i, c, count);
      }
    });
  }
}

// On the bits, twice as many at a time. The greatest unsigned one is right unless it has a sign,
// which after a ReLU none does. Otherwise it tells of a negative NaN, and the greatest signed one
// is right unless all are negative, when the least is.
[[maybe_unused]] void max_of_bf16(const SlidingRow& given) {
  const SlidingRow row = given;
  const Shorts minus_infinity = hn::Set(shorts, -128);
  for (int64_t i = 0; i < row.output_width; ++i) {
    const Columns columns(row, i, 0, row.input_width);
    const bool is_empty = row.row_count == 0 || columns.begin >= columns.end;
    const bool has_three = (columns.end - columns.begin) == 3 && row.dilation == 1;
    for_each_block<2 * lanes>(row.channels, [&](int64_t c, auto count) FOVEAL_INLINE {
      const auto for_each_tap = [&](const auto& take) FOVEAL_INLINE {
        for (int64_t r = 0; r < row.row_count; ++r) {
          const int16_t* x = input_of<int16_t>(row) + row.rows[r] + c;
          const auto take_at = [&](int64_t column) FOVEAL_INLINE {
            take(get(shorts, x + column * row.pixel_stride, count));
          };
          if (has_three) {
            FOVEAL_UNROLL
            for (int j = 0; j < 3; ++j) take_at(columns.begin + j);
            continue;
          }
          for (int64_t column = columns.begin; column < columns.end; column += row.dilation) {
            take_at(column);
          }
        }
      };
      Words top = hn::Zero(words);
      for_each_tap([&](Shorts value)
                       FOVEAL_INLINE { top = hn::Max(top, hn::BitCast(words, value)); });
      if (is_empty || !hn::AllFalse(shorts, hn::BitCast(shorts, top) < hn::Zero(shorts))) {
        Shorts greatest = minus_infinity;
        Shorts least = minus_infinity;
        for_each_tap([&](Shorts value) FOVEAL_INLINE {
          greatest = hn::Max(greatest, value);
          least = hn::Min(least, value);
        });
        const Shorts number = hn::IfThenElse(greatest < hn::Zero(shorts), least, greatest);
        top = hn::IfThenElse(top > hn::BitCast(words, minus_infinity), top,
                             hn::BitCast(words, number));
      }
      put(top, words, static_cast<uint16_t*>(row.out) + i * row.out_pixel_stride + c, count);
    });
  }
}

template <class T>
void max_row(const SlidingRow& row, const PoolingRow& pool) {
  if constexpr (std::is_same_v<T, BFloat16>) {
    if (row.out_type == DataType::bf16) return max_of_bf16(row);
  }
  const bool none_is_empty = row.row_count > 0 && row.input_width > 0 && row.before < row.window &&
                             (row.output_width - 1) * row.stride - row.before < row.input_width;
  if (row.window == 3 && row.dilation == 1 && row.output_width >= max_strip && none_is_empty) {
    if (row.stride == 1) return max_of_three<T, 1>(row);
    if (row.stride == 2) return max_of_three<T, 2>(row);
  }
  pool_row<T, PoolingKind::max>(row, pool);
}

template <class T>
void max_with_indices(const SlidingRow& row, const PoolingRow& pool) {
  for (int64_t i = 0; i < row.output_width; ++i) {
    const Columns columns(row, i, 0, row.input_width);
    for (int64_t c = 0; c < row.channels; c += lanes) {
      const int64_t count = lesser(row.channels - c, lanes);
      Floats best = splat(-infinity);
      Ints where = hn::Set(ints, -1);
      for (int64_t r = 0; r < row.row_count; ++r) {
        for (int64_t column = columns.begin; column < columns.end; column += row.dilation) {
          const Floats value =
              load(input_of<T>(row) + row.rows[r] + column * row.pixel_stride + c, count);
          const Mask wins =
              hn::Or(hn::Or(value > best, hn::AndNot(hn::IsNaN(best), hn::IsNaN(value))),
                     hn::RebindMask(floats, where < hn::Zero(ints)));
          best = hn::IfThenElse(wins, value, best);
          where = hn::IfThenElse(
              hn::RebindMask(ints, wins),
              hn::Set(ints, static_cast<int32_t>(pool.row_positions[r] + column)), where);
        }
      }
      write(row, best, i, c, count);
      int32_t found[lanes];
      hn::StoreU(where, ints, found);
      for (int64_t lane = 0; lane < count; ++lane) {
        pool.indices[i * pool.indices_pixel_stride + c + lane] = found[lane];
      }
    }
  }
}

template <class T>
PoolingKernel pooling_of(PoolingKind kind, bool indices) {
  if (kind == PoolingKind::max) return indices ? max_with_indices<T> : max_row<T>;
  return kind == PoolingKind::average ? sum_row<T, PoolingKind::average>
                                      : sum_row<T, PoolingKind::l2>;
}

DepthwiseKernel depthwise(DataType x, int64_t window, int64_t stride, int64_t dilation) {
  if (x == DataType::f32) return depthwise_of<float>(window, stride, dilation);
  return depthwise_of<NarrowFloat>(window, stride, dilation);
}

PoolingKernel pooling(DataType x, PoolingKind kind, bool indices) {
  if (x == DataType::f32) return pooling_of<float>(kind, indices);
  return pooling_of<NarrowFloat>(kind, indices);
}

constexpr SlidingKernels table = {depthwise, pooling};

}  // namespace

template <Isa isa>
const SlidingKernels& SlidingKernels::compiled() {
  return table;
}
template const SlidingKernels& SlidingKernels::compiled<Isa::FOVEAL_ISA>();

}  // namespace foveal::cpu
