#include "cpu/kernels/panels.hpp"

#include "cpu/kernels/halves.hpp"

namespace foveal::cpu {

namespace {

template <class T, class Count>
HWY_INLINE Floats load_weights(const T* from, Count count) {
  if constexpr (std::is_same_v<T, uint8_t>) {
    return first(load(from, count) - splat(128), count, zeros());
  }
  return load(from, count);
}

// Gathers one vector of columns whose weights are contiguous, by transposing squares.
template <class T, class Put>
HWY_INLINE void gather_transposed(const T* from, int64_t column_stride, int64_t columns,
                                  int64_t depth, const Put& put) {
  for (int64_t k = 0; k < depth; k += lanes) {
    const int64_t count = lesser(depth - k, lanes);
    Floats v[lanes];
    FOVEAL_UNROLL
    for (int64_t n = 0; n < lanes; ++n) {
      v[n] = n < columns ? load_weights(from + n * column_stride + k, count) : zeros();
    }
    transpose(v);
    FOVEAL_UNROLL
    for (int64_t i = 0; i < lanes; ++i) {
      if (i < count) put(v[i]);
    }
  }
}

template <class T>
HWY_NOINLINE void gather_from(const Gathering& given) {
  const Gathering panel = given;
  const DepthOrder& order = panel.order;
  const T* weights = static_cast<const T*>(panel.from);
  const int64_t depth = order.channels * order.taps;
  if (panel.column_stride == 1 && order.taps == 1 && panel.scale == nullptr) {
    // Row by row, which reads whole cache lines in order.
    const int64_t filled = (panel.columns + lanes - 1) / lanes * lanes;
    for (int64_t k = 0; k < depth; ++k) {
      float* row = panel.to + k * panel.width;
      for_each_vector(panel.columns, [&](int64_t column, auto count) FOVEAL_INLINE {
        store(load_weights(weights + k * panel.depth_stride + column, count) * splat(panel.factor),
              row + column);
      });
      for (int64_t column = filled; column < panel.width; column += lanes) {
        store(zeros(), row + column);
      }
    }
    return;
  }
  for (int64_t column = 0; column < panel.width; column += lanes) {
    const int64_t count = column < panel.columns ? lesser(panel.columns - column, lanes) : 0;
    const T* from = weights + column * panel.column_stride;
    const Floats scale = splat(panel.factor) *
                         (panel.scale != nullptr ? load(panel.scale + column, count) : splat(1));
    int64_t channel = 0;
    int64_t tap = 0;
    int64_t in_run = 0;
    int64_t run_row = 0;
    const auto put = [&](Floats v) FOVEAL_INLINE {
      store(v * scale,
            panel.to + (run_row + in_run * order.tap_pitch + channel) * panel.width + column);
      if (++in_run == order.taps_per_run) {
        in_run = 0;
        run_row += order.run_pitch;
      }
      if (++tap == order.taps) {
        tap = run_row = 0;
        ++channel;
      }
    };
    if (panel.column_stride == 1) {
      for (int64_t k = 0; k < depth; ++k) put(load_weights(from + k * panel.depth_stride, count));
    } else {
      gather_transposed(from, panel.column_stride, count, depth, put);
    }
  }
}

void gather(const Gathering& panel) {
  if (panel.type == DataType::u8) return gather_from<uint8_t>(panel);
  if (panel.type == DataType::i8) return gather_from<int8_t>(panel);
  visit_floats(panel.type,
               [&]<class T>(const T* /*type*/) FOVEAL_INLINE { gather_from<T>(panel); });
}

void sum_columns(const float* panel, int64_t depth, int64_t width, int32_t* sums) {
  for (int64_t column = 0; column < width; column += lanes) {
    Ints sum = hn::LoadU(ints, sums + column);
    for (int64_t k = 0; k < depth; ++k) sum += nearest(load(panel + k * width + column));
    hn::StoreU(sum, ints, sums + column);
  }
}

template <class T>
HWY_INLINE Floats weights_at(const RowProduct& row, int64_t index, auto count) {
  return load(static_cast<const T*>(row.b) + index, count);
}

// Adds Count rows of B, from `k` on.
template <class T, int Count>
HWY_INLINE void add_scaled_rows(const RowProduct& row, int64_t k) {
  Floats scales[Count];
  FOVEAL_UNROLL
  for (int i = 0; i < Count; ++i) scales[i] = splat(row.a[k + i] * row.factor);
  for_each_vector(row.columns, [&](int64_t column, auto count) FOVEAL_INLINE {
    Floats sum = load(row.out + column, count);
    FOVEAL_UNROLL
    for (int i = 0; i < Count; ++i) {
      sum = hn::MulAdd(weights_at<T>(row, (k + i) * row.depth_stride + column, count), scales[i],
                       sum);
    }
    store(sum, row.out + column, count);
  });
}

// Adds the dot products with Count columns of B, from `column` on.
template <class T, int Count>
HWY_INLINE void add_dot_products(const RowProduct& row, int64_t column) {
  Floats sums[Count];
  FOVEAL_UNROLL
  for (Floats& sum : sums) sum = zeros();
  for_each_vector(row.depth, [&](int64_t k, auto count) FOVEAL_INLINE {
    const Floats a = load(row.a + k, count);
    FOVEAL_UNROLL
    for (int i = 0; i < Count; ++i) {
      sums[i] =
          hn::MulAdd(weights_at<T>(row, (column + i) * row.column_stride + k, count), a, sums[i]);
    }
  });
  FOVEAL_UNROLL
  for (int i = 0; i < Count; ++i) {
    row.out[column + i] += row.factor * hn::GetLane(hn::SumOfLanes(floats, sums[i]));
  }
}

// Memory is the limit here, so B is read once, in a few long streams.
template <class T>
void multiply_row_of(const RowProduct& given) {
  const RowProduct row = given;
  constexpr int streams = 4;
  int64_t i = 0;
  if (row.depth_stride == 1) {
    for (; i + streams <= row.columns; i += streams) add_dot_products<T, streams>(row, i);
    for (; i < row.columns; ++i) add_dot_products<T, 1>(row, i);
  } else {
    for (; i + streams <= row.depth; i += streams) add_scaled_rows<T, streams>(row, i);
    for (; i < row.depth; ++i) add_scaled_rows<T, 1>(row, i);
  }
}

void multiply_row(const RowProduct& row) {
  visit_floats(row.type,
               [&]<class T>(const T* /*type*/) FOVEAL_INLINE { multiply_row_of<T>(row); });
}

double spin(int64_t rounds) {
  constexpr int chains = this_isa == Isa::avx512 || this_isa == Isa::neon ? 24 : 12;
  volatile float seed = 0.5f;
  const Floats factor = splat(seed);
  Floats sums[chains];
  FOVEAL_UNROLL
  for (Floats& sum : sums) sum = splat(seed);
  for (int64_t round = 0; round < rounds; ++round) {
    FOVEAL_UNROLL
    for (Floats& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  FOVEAL_UNROLL
  for (const Floats& sum : sums) seed = hn::GetLane(hn::SumOfLanes(floats, sum));
  return 2.0 * chains * lanes * static_cast<double>(rounds);
}

constexpr PanelKernels table = {gather, sum_columns, multiply_row, spin};

}  // namespace

template <Isa isa>
const PanelKernels& PanelKernels::compiled() {
  return table;
}
template const PanelKernels& PanelKernels::compiled<this_isa>();

}  // namespace foveal::cpu
