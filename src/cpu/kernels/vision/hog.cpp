#include "cpu/kernels/vision/hog.hpp"

#include "cpu/kernels/narrow.hpp"
#include "cpu/kernels/vision/angle.hpp"

namespace foveal::cpu {

namespace {

void to_floats(const uint8_t* pixels, bool root, float* out, int64_t size) {
  cover<lanes>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Floats v = widen<float>(pixels + i, count);
    store(root ? hn::Sqrt(v) : v, out + i);
  });
}

void orient(const float* const* lines, int64_t channels, int64_t bins, bool is_signed,
            const OrientedRow& out, int64_t size) {
  const Floats period = splat(static_cast<float>(bins));
  for (int64_t i = 0; i < size; i += lanes) {
    Floats dx = zeros();
    Floats dy = zeros();
    Floats square = zeros();
    for (const float* const* rows = lines; rows < lines + 3 * channels; rows += 3) {
      const Floats across = load(rows[1] + i + 2) - load(rows[1] + i);
      const Floats down = load(rows[2] + i + 1) - load(rows[0] + i + 1);
      const Floats own = across * across + down * down;
      dx = hn::IfThenElse(own > square, across, dx);
      dy = hn::IfThenElse(own > square, down, dy);
      square = hn::Max(square, own);
    }
    const Floats direction = turns_of(dy, dx) * (is_signed ? period : period + period);
    store(hn::Sqrt(square), out.magnitude + i);
    store(direction - hn::IfThenElseZero(direction > period, period), out.direction + i);
  }
}

void vote_down(const OrientedRow* rows, const CellWeights& cells, int64_t bins, float* columns,
               int64_t stride, int64_t size) {
  const Floats period = splat(static_cast<float>(bins));
  // Four bins at a time share their loads, and hide the additions' latency.
  const auto four_bins = [&](int64_t x, int64_t cell, int64_t bin) FOVEAL_INLINE {
    auto sums = quad_of([](int) FOVEAL_INLINE { return zeros(); });
    for (int64_t y = 0; y < cells.side; ++y) {
      const float weight = cells.weights[cell * cells.side + y];
      if (weight == 0) continue;
      const Floats vote = load(rows[y].magnitude + x) * splat(weight);
      const Floats direction = load(rows[y].direction + x);
      sums = quad_of([&](int j) FOVEAL_INLINE {
        const Floats apart = hn::Abs(direction - splat(static_cast<float>(bin + j) + 0.5f));
        const Floats share =
            hn::Max(hn::Max(splat(1) - apart, apart - (period - splat(1))), zeros());
        return hn::MulAdd(vote, share, sums.v[j]);
      });
    }
    return sums;
  };
  for (int64_t x = 0; x < size; x += lanes) {
    // The votes are first laid out as a vector each, and then transposed square by square.
    float* block = columns + x * stride;
    const auto place = [&](int64_t vote) {
      return block + vote % lanes * stride + vote / lanes * lanes;
    };
    for (int64_t cell = 0; cell < cells.cells; ++cell) {
      for (int64_t bin = 0; bin < bins; bin += 4) {
        const Quad<Floats> sums = four_bins(x, cell, bin);
        FOVEAL_UNROLL
        for (int j = 0; j < 4; ++j) {
          if (bin + j < bins) store(sums.v[j], place(cell * bins + bin + j));
        }
      }
    }
    for (int64_t first = 0; first < stride; first += lanes) {
      Floats square[lanes];
      FOVEAL_UNROLL
      for (int64_t j = 0; j < lanes; ++j) {
        square[j] = first + j < cells.cells * bins ? load(place(first + j)) : zeros();
      }
      transpose(square);
      FOVEAL_UNROLL
      for (int64_t j = 0; j < lanes; ++j) store(square[j], place(first + j));
    }
  }
}

void vote_across(const float* columns, int64_t stride, const CellWeights& cells, int64_t length,
                 float* out) {
  for (int64_t cell = 0; cell < cells.cells; ++cell) {
    for (int64_t i = 0; i < length; i += lanes) {
      Floats sum = zeros();
      for (int64_t x = 0; x < cells.side; ++x) {
        sum = hn::MulAdd(load(columns + x * stride + i),
                         splat(cells.weights[cell * cells.side + x]), sum);
      }
      store(sum, out + cell * length + i, lesser(length - i, lanes));
    }
  }
}

void normalize(float* values, int64_t size, float clip, bool l1, float epsilon) {
  Floats sums = zeros();
  for_each_vector(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Floats v = hn::Min(load(values + i, count), splat(clip));
    sums += l1 ? v : v * v;
  });
  sums = hn::SumOfLanes(floats, sums);
  const Floats factor = splat(1) / ((l1 ? sums : hn::Sqrt(sums)) + splat(epsilon));
  for_each_vector(size, [&](int64_t i, auto count) FOVEAL_INLINE {
    store(hn::Min(load(values + i, count), splat(clip)) * factor, values + i, count);
  });
}

float score(const float* values, int64_t stride, const float* weights, int64_t rows, int64_t size) {
  auto sums = quad_of([](int) FOVEAL_INLINE { return zeros(); });
  for (int64_t row = 0; row < rows; ++row, values += stride, weights += size) {
    for_each_group<4>(size, [&](auto vectors, int64_t i, auto count) FOVEAL_INLINE {
      FOVEAL_UNROLL
      for (int j = 0; j < decltype(vectors)::value; ++j) {
        sums.v[j] = hn::MulAdd(load(values + i + j * lanes, count),
                               load(weights + i + j * lanes, count), sums.v[j]);
      }
    });
  }
  return hn::GetLane(hn::SumOfLanes(floats, (sums.v[0] + sums.v[1]) + (sums.v[2] + sums.v[3])));
}

constexpr HogKernels table = {to_floats, orient, vote_down, vote_across, normalize, score};

}  // namespace

template <Isa isa>
const HogKernels& HogKernels::compiled() {
  return table;
}
template const HogKernels& HogKernels::compiled<this_isa>();

}  // namespace foveal::cpu
