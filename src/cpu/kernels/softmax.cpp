#include "cpu/kernels/softmax.hpp"

#include "cpu/kernels/math.hpp"

namespace foveal::cpu {

namespace {

// Terms that are summed plainly before they go into a compensated sum.
constexpr int64_t plain_terms = 64;
// The most vectors of a short row.
constexpr int64_t short_vectors = 12;
// Rows of up to so many have loops for their number of vectors.
constexpr int64_t unrolled_vectors = 4;
// In place, so many terms wait on the stack, which leaves their row as it was.
constexpr int64_t max_held_terms = 8192;
// Terms are so many bits too large until they are divided by their sum, so that those which end as
// subnormal numbers are not lost before.
template <bool Log>
constexpr int headroom = Log ? 0 : 24;

// β is split into sign and size, so that the maximum is subtracted before anything is rounded.
// A NaN, a +∞ or a row of −∞ needs no test: some difference is NaN, and the sum spreads it.
struct Scaling {
  explicit Scaling(float beta)
      : sign(splat(beta < 0 ? -1.0f : 1.0f)),
        size(splat(__builtin_fabsf(beta))),
        size_in_bits(size * splat(log2_e)) {}

  HWY_INLINE Floats shifted(Floats x, Floats largest) const { return hn::MulSub(x, sign, largest); }
  template <bool Log>
  HWY_INLINE Floats term(Floats x, Floats largest) const {
    return exp2<headroom<Log>>(shifted(x, largest) * size_in_bits);
  }

  Floats sign;
  Floats size;
  Floats size_in_bits;
};

// The terms of 1, which are the maximum's, are counted apart from the sum. Added in, they would
// round away the small ones, which are all that its logarithm consists of.
struct Ones {
  HWY_INLINE Floats take_from(Floats terms) {
    const Floats ones = hn::IfThenElseZero(terms == splat(1), terms);
    count += ones;
    return terms - ones;
  }
  static HWY_INLINE Floats log_of_sum(Floats count, Floats others) {
    return log1p(others + (count - splat(1)));
  }

  Floats count = zeros();
};

HWY_INLINE Floats row_maximum(const float* x, int64_t length, Floats sign) {
  const Floats lowest = splat(-infinity);
  Floats largest[4] = {lowest, lowest, lowest, lowest};
  for_each_group<4>(length, [&](auto vectors, int64_t i, auto count) FOVEAL_INLINE {
    FOVEAL_UNROLL
    for (int v = 0; v < vectors.value; ++v) {
      largest[v] = hn::Max(largest[v], first(load(x + i + v * lanes, count) * sign, count, lowest));
    }
  });
  return hn::MaxOfLanes(floats,
                        hn::Max(hn::Max(largest[0], largest[1]), hn::Max(largest[2], largest[3])));
}

// Sums `term(i, count)` over the vectors of a row.
template <class Term>
HWY_INLINE Floats row_sum(int64_t length, const Term& term) {
  CompensatedSum sum;
  for (int64_t start = 0; start < length; start += plain_terms * lanes) {
    Floats part = zeros();
    for_each_group<4>(lesser(length - start, plain_terms * lanes),
                      [&](auto vectors, int64_t i, auto count) FOVEAL_INLINE {
                        FOVEAL_UNROLL
                        for (int v = 0; v < vectors.value; ++v) {
                          part += first(term(start + i + v * lanes, count), count, zeros());
                        }
                      });
    sum.add(part);
  }
  return hn::SumOfLanes(floats, sum.total());
}

void log_rows(const SoftmaxBlock block) {
  const Scaling scaling(block.beta);
  for (int64_t row = 0; row < block.count; ++row) {
    const float* x = block.x + row * block.x_stride;
    float* out = block.out + row * block.out_stride;
    const Floats largest = row_maximum(x, block.length, scaling.sign);
    Ones ones;
    const Floats others = row_sum(block.length, [&](int64_t i, auto count) FOVEAL_INLINE {
      return ones.take_from(first(scaling.term<true>(load(x + i, count), largest), count, zeros()));
    });
    const Floats offset = Ones::log_of_sum(hn::SumOfLanes(floats, ones.count), others);
    for_each_vector(block.length, [&](int64_t i, auto count) FOVEAL_INLINE {
      store(hn::MulSub(scaling.shifted(load(x + i, count), largest), scaling.size, offset), out + i,
            count);
    });
  }
}

// A row's terms, which are still to be divided by their sum.
struct Unscaled {
  const float* terms;
  // Null once that is done.
  float* out;
  Floats factor;

  template <class Count>
  HWY_INLINE void scale(int64_t i, Count count) const {
    store(load(terms + i, count) * factor, out + i, count);
  }
};

// Writes 2^exponent(x) and returns the sum. Meanwhile it finishes the row before, whose loads and
// stores then cost nothing beside the arithmetic.
template <class Exponent>
HWY_INLINE Floats write_terms(const float* x, float* out, int64_t length, const Unscaled& before,
                              const Exponent& exponent) {
  return row_sum(length, [&](int64_t i, auto count) FOVEAL_INLINE {
    if (before.out != nullptr) before.scale(i, count);
    const Floats term = exp2_by_table<headroom<false>>(exponent(load(x + i, count)));
    store(term, out + i, count);
    return term;
  });
}

void plain_rows(const SoftmaxBlock block) {
  const Scaling scaling(block.beta);
  const Floats slope = scaling.sign * scaling.size_in_bits;
  // The maximum is subtracted only to keep the terms in range, and any value near it will do. So
  // the first vector's is tried, which saves a pass, and the sum tells whether that was enough.
  // A retry needs the input, and after one, the other rows are likely to need it too.
  alignas(64) float held[max_held_terms];
  const bool holds = block.x == block.out && block.length <= max_held_terms;
  bool guesses = holds || block.x != block.out;
  Unscaled before{nullptr, nullptr, zeros()};
  for (int64_t row = 0; row < block.count; ++row) {
    const float* x = block.x + row * block.x_stride;
    float* out = block.out + row * block.out_stride;
    float* terms = holds ? held : out;
    Floats sum = zeros();
    if (guesses) {
      const Floats offset =
          row_maximum(x, lesser(block.length, lanes), scaling.sign) * scaling.size_in_bits;
      sum = write_terms(x, terms, block.length, before,
                        [&](Floats v) FOVEAL_INLINE { return hn::MulSub(v, slope, offset); });
      before.out = nullptr;
      // Without a fused multiply-add, a large offset would round the products.
      constexpr float max_offset = this_isa == Isa::sse4 ? 16 : 0x1p20f;
      guesses = hn::GetLane(sum) < 0x1p84f && __builtin_fabsf(hn::GetLane(offset)) < max_offset;
    }
    if (!guesses) {
      const Floats largest = row_maximum(x, block.length, scaling.sign);
      sum = write_terms(x, terms, block.length, before, [&](Floats v) FOVEAL_INLINE {
        return scaling.shifted(v, largest) * scaling.size_in_bits;
      });
    }
    before = {terms, out, splat(1) / sum};
  }
  for_each_vector(block.length,
                  [&](int64_t i, auto count) FOVEAL_INLINE { before.scale(i, count); });
}

// Lane i of the result merges all lanes of `row(i)`, at two shuffles per row.
template <int64_t Count, class Row, class Merge>
HWY_INLINE Floats merge_rows(int64_t first_row, const Row& row, const Merge& merge) {
  if constexpr (Count == 1) {
    return row(first_row);
  } else {
    const Floats low = merge_rows<Count / 2>(first_row, row, merge);
    const Floats high = merge_rows<Count / 2>(first_row + Count / 2, row, merge);
    return merge(hn::ConcatEven(floats, high, low), hn::ConcatOdd(floats, high, low));
  }
}

// Rows of a few vectors go a vector's worth of rows at a time, which share their reductions and
// their division. `whole` is the length without the last vector.
template <bool Log, class Size>
HWY_NOINLINE void short_rows(const SoftmaxBlock block, Size whole) {
  const Scaling scaling(block.beta);
  const int64_t rest = block.length - whole;
  const auto each_vector = [&](const auto& body) FOVEAL_INLINE {
    for (int64_t i = 0; i < whole; i += lanes) body(i, Whole{});
    body(int64_t{whole}, rest);
  };
  Floats partial[lanes];
  Ones ones[lanes];
  for (Floats& v : partial) v = splat(1);
  const auto of_row = [&](int64_t row) FOVEAL_INLINE { return partial[row]; };
  // Reading the output back would stall on its overlapping partial stores.
  Floats held[lanes * short_vectors];
  float largest[lanes];
  float factors[lanes];
  for (int64_t start = 0; start < block.count; start += lanes) {
    const int64_t rows = lesser(block.count - start, lanes);
    const auto x = [&](int64_t row, int64_t i, auto count) FOVEAL_INLINE {
      return load(block.x + (start + row) * block.x_stride + i, count);
    };
    const auto out = [&](int64_t row, int64_t i)
                         FOVEAL_INLINE { return block.out + (start + row) * block.out_stride + i; };
    for (int64_t row = 0; row < rows; ++row) {
      Floats top = splat(-infinity);
      each_vector([&](int64_t i, auto count) FOVEAL_INLINE {
        top = hn::Max(top, first(x(row, i, count) * scaling.sign, count, top));
      });
      partial[row] = top;
    }
    store(merge_rows<lanes>(0, of_row,
                            [](Floats a, Floats b) FOVEAL_INLINE { return hn::Max(a, b); }),
          largest);

    Floats* next = held;
    for (int64_t row = 0; row < rows; ++row) {
      Floats sum = zeros();
      if constexpr (Log) ones[row] = {};
      each_vector([&](int64_t i, auto count) FOVEAL_INLINE {
        const Floats shifted = scaling.shifted(x(row, i, count), splat(largest[row]));
        const Floats term = exp2_by_table<headroom<Log>>(shifted * scaling.size_in_bits);
        *next++ = Log ? shifted : term;
        sum += Log ? ones[row].take_from(first(term, count, zeros())) : first(term, count, zeros());
      });
      partial[row] = sum;
    }
    const auto add = [](Floats a, Floats b) FOVEAL_INLINE { return a + b; };
    const auto ones_of_row = [&](int64_t row) FOVEAL_INLINE { return ones[row].count; };
    const Floats sums = merge_rows<lanes>(0, of_row, add);
    store(Log ? Ones::log_of_sum(merge_rows<lanes>(0, ones_of_row, add), sums) : splat(1) / sums,
          factors);

    next = held;
    for (int64_t row = 0; row < rows; ++row) {
      const Floats factor = splat(factors[row]);
      each_vector([&](int64_t i, auto count) FOVEAL_INLINE {
        const Floats v = *next++;
        store(Log ? hn::MulSub(v, scaling.size, factor) : v * factor, out(row, i), count);
      });
    }
  }
}

template <bool Log, int Vectors, class Count>
HWY_INLINE void column_group(const SoftmaxBlock& block, const Scaling& scaling, int64_t column,
                             Count count) {
  const auto x = [&](int64_t i, int v) FOVEAL_INLINE {
    return load(block.x + i * block.x_stride + column + v * lanes, count);
  };
  const auto out = [&](int64_t i, int v) FOVEAL_INLINE {
    return block.out + i * block.out_stride + column + v * lanes;
  };
  Floats largest[Vectors];
  FOVEAL_UNROLL
  for (int v = 0; v < Vectors; ++v) largest[v] = x(0, v) * scaling.sign;
  for (int64_t i = 1; i < block.length; ++i) {
    FOVEAL_UNROLL
    for (int v = 0; v < Vectors; ++v) largest[v] = hn::Max(largest[v], x(i, v) * scaling.sign);
  }

  CompensatedSum sum[Vectors];
  Floats part[Vectors];
  Ones ones[Vectors];
  for (int64_t start = 0;; start += plain_terms) {
    FOVEAL_UNROLL
    for (int v = 0; v < Vectors; ++v) part[v] = zeros();
    for (int64_t i = start; i < lesser(block.length, start + plain_terms); ++i) {
      FOVEAL_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const Floats term = scaling.term<Log>(x(i, v), largest[v]);
        if constexpr (!Log) store(term, out(i, v), count);
        part[v] += Log ? ones[v].take_from(term) : term;
      }
    }
    if (start + plain_terms >= block.length) break;
    FOVEAL_UNROLL
    for (int v = 0; v < Vectors; ++v) sum[v].add(part[v]);
  }

  Floats factor[Vectors];
  FOVEAL_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    const Floats total = sum[v].total() + part[v];
    factor[v] = Log ? Ones::log_of_sum(ones[v].count, total) : splat(1) / total;
  }
  for (int64_t i = 0; i < block.length; ++i) {
    FOVEAL_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      store(Log ? hn::MulSub(scaling.shifted(x(i, v), largest[v]), scaling.size, factor[v])
                : load(out(i, v), count) * factor[v],
            out(i, v), count);
    }
  }
}

template <bool Log>
void columns(const SoftmaxBlock block) {
  const Scaling scaling(block.beta);
  for_each_group<4>(block.count, [&](auto vectors, int64_t column, auto count) FOVEAL_INLINE {
    column_group<Log, vectors>(block, scaling, column, count);
  });
}

template <int64_t Most>
HWY_INLINE void unrolled_rows(const SoftmaxBlock& block, int64_t whole) {
  if constexpr (Most > 0) {
    if (whole < Most) return unrolled_rows<Most - lanes>(block, whole);
  }
  short_rows<false>(block, std::integral_constant<int64_t, Most>());
}

void along_rows(const SoftmaxBlock& block) {
  const int64_t whole = (block.length - 1) / lanes * lanes;
  if (whole < unrolled_vectors * lanes && !block.log) {
    return unrolled_rows<(unrolled_vectors - 1) * lanes>(block, whole);
  }
  if (whole < short_vectors * lanes) {
    return block.log ? short_rows<true>(block, whole) : short_rows<false>(block, whole);
  }
  (block.log ? log_rows : plain_rows)(block);
}
void down_columns(const SoftmaxBlock& block) {
  (block.log ? columns<true> : columns<false>)(block);
}

constexpr SoftmaxKernels table = {along_rows, down_columns};

}  // namespace

template <Isa isa>
const SoftmaxKernels& SoftmaxKernels::compiled() {
  return table;
}
template const SoftmaxKernels& SoftmaxKernels::compiled<this_isa>();

}  // namespace foveal::cpu
