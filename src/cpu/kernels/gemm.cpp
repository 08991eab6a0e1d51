#include "cpu/kernels/gemm.hpp"

#include "cpu/kernels/halves.hpp"

#if HWY_TARGET == HWY_NEON
#include "cpu/kernels/by_lane.hpp"
#endif

namespace foveal::cpu {

namespace {

// A tile's sums fill the registers that its weights and the values of A leave.
constexpr int panel_vectors = this_isa == Isa::avx512 ? 4 : this_isa == Isa::neon ? 3 : 2;

constexpr int tile_rows(int vectors) {
  if (this_isa == Isa::sse4 && vectors == 2) return 5;
  return vectors < panel_vectors ? 8 : this_isa == Isa::neon ? 7 : 6;
}

// The weights of the next block, fetched a little with each step of this one. Those of a late
// layer come from main memory and serve only a few tiles.
struct Lookahead {
  uintptr_t address;
  int64_t step;
};

template <int Vectors, class Visit>
HWY_INLINE void for_each_column_vector(int64_t last_count, const Visit& visit) {
  FOVEAL_UNROLL
  for (int v = 0; v < Vectors - 1; ++v) visit(v, Whole{});
  visit(Vectors - 1, last_count);
}

template <int Rows, int Vectors>
HWY_INLINE void multiply_tile(const GemmBlock& block, int64_t row, int64_t last_count,
                              Lookahead& ahead) {
  Floats sums[Rows][Vectors];
  for_each_column_vector<Vectors>(last_count, [&](int v, auto count) FOVEAL_INLINE {
    const Floats bias = block.bias != nullptr ? load(block.bias + v * lanes, count) : zeros();
    FOVEAL_UNROLL
    for (int r = 0; r < Rows; ++r) sums[r][v] = bias;
  });

  const float* b = block.b;
  const float* a[Rows];
  FOVEAL_UNROLL
  for (int r = 0; r < Rows; ++r) a[r] = block.a + block.row_offsets[row + r];
  uintptr_t upcoming = ahead.address;
  const int64_t step = ahead.step;
  for (const GemmSegment* segment = block.segments; segment != block.segments + block.segment_count;
       ++segment) {
    int64_t k = segment->offset;
    const int64_t end = k + segment->length;
#if HWY_TARGET == HWY_NEON
    for (; k + lanes <= end; k += lanes) {
      float32x4_t values[Rows];
      FOVEAL_UNROLL
      for (int r = 0; r < Rows; ++r) values[r] = vld1q_f32(a[r] + k);
      __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);
      upcoming += lanes * step;
      stream_weights<lanes, Vectors>([&](int i) FOVEAL_INLINE { return vld1q_f32(b + i * lanes); },
                                     [&](auto lane, int v, float32x4_t weights) FOVEAL_INLINE {
                                       FOVEAL_UNROLL
                                       for (int r = 0; r < Rows; ++r) {
                                         asm("fmla %0.4s, %1.4s, %2.s[%3]"
                                             : "+w"(sums[r][v].raw)
                                             : "w"(weights), "w"(values[r]), "i"(lane.value));
                                       }
                                     });
      b += lanes * Vectors * lanes;
    }
    if (k == end) continue;
#endif
    do {
      Floats weights[Vectors];
      FOVEAL_UNROLL
      for (int v = 0; v < Vectors; ++v) weights[v] = hn::Load(floats, b + v * lanes);
      b += Vectors * lanes;
      __builtin_prefetch(reinterpret_cast<const void*>(upcoming), 0, 2);
      upcoming += step;
      FOVEAL_UNROLL
      for (int r = 0; r < Rows; ++r) {
        const Floats value = splat(a[r][k]);
        FOVEAL_UNROLL
        for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(value, weights[v], sums[r][v]);
      }
    } while (++k != end);
  }
  ahead.address = upcoming;

  // Last, so that the products of a deep layer's chunk are not rounded at the scale of the total.
  if (block.addend != nullptr) {
    const float* addend = block.addend + row * block.addend_stride;
    FOVEAL_UNROLL
    for (int r = 0; r < Rows; ++r) {
      for_each_column_vector<Vectors>(last_count, [&](int v, auto count) FOVEAL_INLINE {
        sums[r][v] += load(addend + r * block.addend_stride + v * lanes, count);
      });
    }
  }
  if (block.clamps) {
    FOVEAL_UNROLL
    for (int r = 0; r < Rows; ++r) {
      FOVEAL_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        sums[r][v] = clamp(sums[r][v], splat(block.low), splat(block.high));
      }
    }
  }
  const int64_t out_stride = block.out_stride;
  float* out = block.out + row * out_stride;
  FOVEAL_UNROLL
  for (int r = 0; r < Rows; ++r) {
    for_each_column_vector<Vectors>(last_count, [&](int v, auto count) FOVEAL_INLINE {
      store(sums[r][v], out + r * out_stride + v * lanes, count);
    });
  }
}

// Covers the rows from `begin` to `end` with tiles `height` high.
template <int Rows, int Vectors>
HWY_NOINLINE void multiply_tiles(const GemmBlock& block, int64_t height, int64_t begin, int64_t end,
                                 Lookahead& ahead) {
  if constexpr (Rows > 1) {
    if (height < Rows) return multiply_tiles<Rows - 1, Vectors>(block, height, begin, end, ahead);
  }
  const int64_t last_count = block.columns - (Vectors - 1) * lanes;
  for (int64_t row = begin; row < end; row += Rows) {
    multiply_tile<Rows, Vectors>(block, row, last_count, ahead);
  }
}

template <int Vectors>
void multiply_panel(const GemmBlock& block) {
  if constexpr (Vectors > 1) {
    if (block.columns <= (Vectors - 1) * lanes) return multiply_panel<Vectors - 1>(block);
  }
  // Tiles differ by at most one row, since a short last one could not hide the FMA's latency.
  constexpr int most = tile_rows(Vectors);
  const int64_t tiles = (block.rows + most - 1) / most;
  const int64_t height = (block.rows + tiles - 1) / tiles;
  const int64_t split = (block.rows - tiles * (height - 1)) * height;
  constexpr int64_t step_bytes = Vectors * lanes * 4;
  Lookahead ahead{reinterpret_cast<uintptr_t>(block.b) + block.depth * step_bytes,
                  lesser((step_bytes + tiles - 1) / tiles, 64)};
  multiply_tiles<most, Vectors>(block, height, 0, split, ahead);
  if (split < block.rows) {
    multiply_tiles<most, Vectors>(block, height - 1, split, block.rows, ahead);
  }
}

constexpr auto multiply = multiply_panel<panel_vectors>;

void packed_gemv(const GemmBlock& given) {
  const GemmBlock block = given;
  constexpr int vectors = gemv_panels * panel_vectors;
  constexpr int64_t width = panel_vectors * lanes;
  const float* a = block.a + block.row_offsets[0];
  Floats sums[vectors];
  FOVEAL_UNROLL
  for (int v = 0; v < vectors; ++v) {
    sums[v] = block.bias != nullptr ? load(block.bias + v * lanes) : zeros();
  }
  const GemmSegment segment = block.segments[0];
  for (int64_t k = segment.offset; k < segment.offset + segment.length; ++k) {
    const Floats value = splat(a[k]);
    FOVEAL_UNROLL
    for (int v = 0; v < vectors; ++v) {
      const float* step = block.b + (v / panel_vectors * block.depth + k) * width;
      sums[v] = hn::MulAdd(value, hn::Load(floats, step + v % panel_vectors * lanes), sums[v]);
    }
  }
  FOVEAL_UNROLL
  for (int v = 0; v < vectors; ++v) {
    if (block.addend != nullptr) sums[v] += load(block.addend + v * lanes);
    store(sums[v], block.out + v * lanes);
  }
}

// Packs one vector of columns whose weights are contiguous, by transposing squares.
template <class Put>
HWY_INLINE void pack_transposed(const GemmPanel& panel, const float* from, int64_t columns,
                                const Put& put) {
  for (int64_t k = 0; k < panel.depth; k += lanes) {
    const int64_t count = lesser(panel.depth - k, lanes);
    Floats v[lanes];
    FOVEAL_UNROLL
    for (int64_t n = 0; n < lanes; ++n) {
      v[n] = n < columns ? load(from + n * panel.column_stride + k, count) : zeros();
    }
    transpose(v);
    FOVEAL_UNROLL
    for (int64_t i = 0; i < lanes; ++i) {
      if (i < count) put(v[i]);
    }
  }
}

void pack(const GemmPanel& given) {
  const GemmPanel panel = given;
  const int64_t width = (panel.columns + lanes - 1) / lanes * lanes;
  const int64_t channels = panel.depth / panel.taps;
  if (panel.column_stride == 1 && panel.taps == 1 && panel.scale == nullptr) {
    // Row by row, which reads whole cache lines in order.
    for (int64_t k = 0; k < panel.depth; ++k) {
      for_each_vector(panel.columns, [&](int64_t column, auto count) FOVEAL_INLINE {
        store(load(panel.from + k * panel.depth_stride + column, count) * splat(panel.factor),
              panel.to + k * width + column);
      });
    }
    return;
  }
  for (int64_t column = 0; column < panel.columns; column += lanes) {
    const int64_t count = lesser(panel.columns - column, lanes);
    const float* from = panel.from + column * panel.column_stride;
    const Floats scale = splat(panel.factor) *
                         (panel.scale != nullptr ? load(panel.scale + column, count) : splat(1));
    int64_t channel = 0;
    int64_t tap = 0;
    const auto put = [&](Floats weights) FOVEAL_INLINE {
      store(weights * scale, panel.to + (tap * channels + channel) * width + column);
      if (++tap == panel.taps) {
        tap = 0;
        ++channel;
      }
    };
    if (panel.column_stride == 1) {
      for (int64_t k = 0; k < panel.depth; ++k) put(load(from + k * panel.depth_stride, count));
    } else {
      pack_transposed(panel, from, count, put);
    }
  }
}

template <class Format>
HWY_INLINE Floats weights_at(const GemmRow& row, int64_t index, auto count) {
  if constexpr (std::is_same_v<Format, float>) {
    return load(static_cast<const float*>(row.b) + index, count);
  } else {
    return read_first<Format>(static_cast<const uint16_t*>(row.b) + index, count);
  }
}

// Adds Count rows of B, from `k` on.
template <class Format, int Count>
HWY_INLINE void add_scaled_rows(const GemmRow& row, int64_t k) {
  Floats scales[Count];
  FOVEAL_UNROLL
  for (int i = 0; i < Count; ++i) scales[i] = splat(row.a[k + i] * row.factor);
  for_each_vector(row.columns, [&](int64_t column, auto count) FOVEAL_INLINE {
    Floats sum = load(row.out + column, count);
    FOVEAL_UNROLL
    for (int i = 0; i < Count; ++i) {
      sum = hn::MulAdd(weights_at<Format>(row, (k + i) * row.depth_stride + column, count),
                       scales[i], sum);
    }
    store(sum, row.out + column, count);
  });
}

// Adds the dot products with Count columns of B, from `column` on.
template <class Format, int Count>
HWY_INLINE void add_dot_products(const GemmRow& row, int64_t column) {
  Floats sums[Count];
  FOVEAL_UNROLL
  for (Floats& sum : sums) sum = zeros();
  for_each_vector(row.depth, [&](int64_t k, auto count) FOVEAL_INLINE {
    const Floats a = load(row.a + k, count);
    FOVEAL_UNROLL
    for (int i = 0; i < Count; ++i) {
      sums[i] = hn::MulAdd(weights_at<Format>(row, (column + i) * row.column_stride + k, count), a,
                           sums[i]);
    }
  });
  FOVEAL_UNROLL
  for (int i = 0; i < Count; ++i) {
    row.out[column + i] += row.factor * hn::GetLane(hn::SumOfLanes(floats, sums[i]));
  }
}

// Memory is the limit here, so B is read once, in a few long streams.
template <class Format>
void multiply_row_of(const GemmRow& given) {
  const GemmRow row = given;
  constexpr int streams = 4;
  int64_t i = 0;
  if (row.depth_stride == 1) {
    for (; i + streams <= row.columns; i += streams) add_dot_products<Format, streams>(row, i);
    for (; i < row.columns; ++i) add_dot_products<Format, 1>(row, i);
  } else {
    for (; i + streams <= row.depth; i += streams) add_scaled_rows<Format, streams>(row, i);
    for (; i < row.depth; ++i) add_scaled_rows<Format, 1>(row, i);
  }
}

void multiply_row(const GemmRow& row) {
  (row.type == DataType::f16    ? multiply_row_of<HalfFloat>
   : row.type == DataType::bf16 ? multiply_row_of<BrainFloat>
                                : multiply_row_of<float>)(row);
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

constexpr GemmKernels table = {panel_vectors, multiply, packed_gemv, pack, multiply_row, spin};

}  // namespace

template <Isa isa>
const GemmKernels& GemmKernels::compiled() {
  return table;
}
template const GemmKernels& GemmKernels::compiled<this_isa>();

}  // namespace foveal::cpu
