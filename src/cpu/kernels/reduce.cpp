#include "cpu/kernels/reduce.hpp"

#include "cpu/kernels/fold_lanes.hpp"
#include "cpu/kernels/halves.hpp"

namespace foveal::cpu {

namespace {

using Kind = ReduceKind;

// Values that are folded plainly before the result goes into a compensated sum.
constexpr int64_t plain_terms = 16;

template <Kind kind>
struct Fold {
  static constexpr bool sums = kind == Kind::sum || kind == Kind::sum_of_squares;
  static constexpr bool least = kind == Kind::min || kind == Kind::arg_min;
  static constexpr float neutral = sums                    ? 0
                                   : kind == Kind::product ? 1
                                   : least                 ? infinity
                                                           : -infinity;

  static HWY_INLINE Floats merge(Floats a, Floats b) {
    if constexpr (sums) return a + b;
    if constexpr (kind == Kind::product) return a * b;
    return least ? minimum(a, b) : maximum(a, b);
  }
  HWY_INLINE void take(Floats v) {
    part = kind == Kind::sum_of_squares ? hn::MulAdd(v, v, part) : merge(part, v);
  }
  HWY_INLINE void settle() {
    if constexpr (sums) {
      sum.add(part);
      part = zeros();
    }
  }
  HWY_INLINE Floats total() const { return sums ? sum.total() : part; }

  Floats part = splat(neutral);
  CompensatedSum sum;
};

// Of x − origin, lane by lane.
template <Kind kind, class T>
HWY_INLINE Floats fold_vectors(const T* x, int64_t length, Floats origin) {
  using F = Fold<kind>;
  constexpr int64_t plain_length = 4 * plain_terms * lanes;
  F folds[4];
  const auto take = [&](const T* from, int64_t size) FOVEAL_INLINE {
    for_each_group<4>(size, [&](auto vectors, int64_t i, auto count) FOVEAL_INLINE {
      FOVEAL_UNROLL
      for (int v = 0; v < vectors.value; ++v) {
        folds[v].take(first(load(from + i + v * lanes, count) - origin, count, splat(F::neutral)));
      }
    });
  };
  if (F::sums && length <= plain_length) {
    take(x, length);
    return (folds[0].part + folds[1].part) + (folds[2].part + folds[3].part);
  }
  for (int64_t start = 0; start < length; start += plain_length) {
    take(x + start, lesser(length - start, plain_length));
    FOVEAL_UNROLL
    for (F& fold : folds) fold.settle();
  }
  return F::merge(F::merge(folds[0].total(), folds[1].total()),
                  F::merge(folds[2].total(), folds[3].total()));
}

template <Kind kind, class T>
HWY_INLINE float fold_row(const T* x, int64_t length) {
  const Floats total[] = {fold_vectors<kind>(x, length, zeros())};
  return hn::GetLane(
      fold_lanes(total, [](Floats a, Floats b) FOVEAL_INLINE { return Fold<kind>::merge(a, b); }));
}

// The first or last position of `value`, which is there and may be NaN.
HWY_INLINE int64_t locate(const float* x, int64_t length, float value, bool last) {
  int64_t position = 0;
  for (int64_t i = 0; i < length; i += lanes) {
    const int64_t count = lesser(length - i, lanes);
    const Floats v = load(x + i, count);
    const uint64_t bits = mask_bits(
        floats, hn::And(hn::Or(v == splat(value), hn::IsNaN(v)), hn::FirstN(floats, count)));
    if (bits == 0) continue;
    if (!last) return i + __builtin_ctzll(bits);
    position = i + 63 - __builtin_clzll(bits);
  }
  return position;
}

template <Kind kind, class T>
struct AlongRows {
  static void run(const ReduceBlock& block) {
    for (int64_t row = 0; row < block.count; ++row) {
      const T* x = static_cast<const T*>(block.x) + row * block.x_stride;
      const float result = fold_row<kind>(x, block.length);
      if constexpr (kind >= Kind::arg_min) {
        static_cast<int64_t*>(block.out)[row * block.out_stride] =
            locate(x, block.length, result, block.last_index);
      } else {
        static_cast<float*>(block.out)[row * block.out_stride] = result * block.factor;
      }
    }
  }
};

template <Kind kind, class T>
struct DownColumns {
  static void run(const ReduceBlock& given) {
    const ReduceBlock block = given;
    if constexpr (kind >= Kind::arg_min) {
      for (int64_t column = 0; column < block.count; column += lanes) {
        positions(block, column, lesser(block.count - column, lanes));
      }
    } else {
      for_each_group<4>(block.count, [&](auto vectors, int64_t column, auto count)
                                         FOVEAL_INLINE { values<vectors>(block, column, count); });
    }
  }

  // Sums of pairs round less than a running sum, and wait less for each other.
  template <int Rows, class Count>
  static HWY_INLINE Floats pairwise(const T* x, int64_t stride, Count count) {
    if constexpr (Rows == 1) {
      const Floats v = load(x, count);
      return kind == Kind::sum_of_squares ? v * v : v;
    } else {
      return Fold<kind>::merge(pairwise<Rows / 2>(x, stride, count),
                               pairwise<Rows / 2>(x + Rows / 2 * stride, stride, count));
    }
  }

  template <int Vectors, class Count>
  static HWY_INLINE void values(const ReduceBlock& block, int64_t column, Count count) {
    Fold<kind> folds[Vectors];
    for (int64_t start = 0; start < block.length; start += plain_terms) {
      const int64_t end = lesser(block.length, start + plain_terms);
      int64_t i = start;
      const auto take = [&](auto rows) FOVEAL_INLINE {
        const T* x = static_cast<const T*>(block.x) + i * block.x_stride + column;
        FOVEAL_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          folds[v].part = Fold<kind>::merge(folds[v].part,
                                            pairwise<rows>(x + v * lanes, block.x_stride, count));
        }
      };
      for (; i + 4 <= end; i += 4) take(std::integral_constant<int, 4>{});
      for (; i + 2 <= end; i += 2) take(std::integral_constant<int, 2>{});
      if (i < end) take(std::integral_constant<int, 1>{});
      FOVEAL_UNROLL
      for (Fold<kind>& fold : folds) fold.settle();
    }
    FOVEAL_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      store(folds[v].total() * splat(block.factor),
            static_cast<float*>(block.out) + column + v * lanes, count);
    }
  }

  static HWY_INLINE void positions(const ReduceBlock& block, int64_t column, int64_t count) {
    const auto beats = [](Floats a, Floats b) FOVEAL_INLINE {
      return hn::Or(Fold<kind>::least ? a < b : a > b, hn::AndNot(hn::IsNaN(b), hn::IsNaN(a)));
    };
    Floats best = load(static_cast<const T*>(block.x) + column, count);
    Ints where = hn::Zero(ints);
    for (int32_t i = 1; i < block.length; ++i) {
      const Floats v = load(static_cast<const T*>(block.x) + i * block.x_stride + column, count);
      const Mask wins = block.last_index ? hn::Not(beats(best, v)) : beats(v, best);
      best = hn::IfThenElse(wins, v, best);
      where = hn::IfThenElse(hn::RebindMask(ints, wins), hn::Set(ints, i), where);
    }
    int32_t found[lanes];
    hn::StoreU(where, ints, found);
    for (int64_t i = 0; i < count; ++i) static_cast<int64_t*>(block.out)[column + i] = found[i];
  }
};

template <template <Kind, class> class Direction, class T>
ReduceKernel pick_of(Kind kind) {
  if constexpr (std::is_same_v<T, float>) {
    if (kind == Kind::product) return Direction<Kind::product, T>::run;
    if (kind == Kind::sum_of_squares) return Direction<Kind::sum_of_squares, T>::run;
    if (kind == Kind::arg_min) return Direction<Kind::arg_min, T>::run;
    if (kind == Kind::arg_max) return Direction<Kind::arg_max, T>::run;
  }
  switch (kind) {
    case Kind::min: return Direction<Kind::min, T>::run;
    case Kind::max: return Direction<Kind::max, T>::run;
    case Kind::sum:
    case Kind::mean: return Direction<Kind::sum, T>::run;
    default: return nullptr;
  }
}

template <template <Kind, class> class Direction>
ReduceKernel pick(Kind kind, DataType type) {
  return type == DataType::f16    ? pick_of<Direction, Float16>(kind)
         : type == DataType::bf16 ? pick_of<Direction, BFloat16>(kind)
                                  : pick_of<Direction, float>(kind);
}

float dot(const float* a, const float* b, int64_t length) {
  constexpr int64_t plain_length = 4 * plain_terms * lanes;
  CompensatedSum total;
  for (int64_t start = 0; start < length; start += plain_length) {
    Floats parts[] = {zeros(), zeros(), zeros(), zeros()};
    for_each_group<4>(lesser(length - start, plain_length),
                      [&](auto vectors, int64_t i, auto count) FOVEAL_INLINE {
                        FOVEAL_UNROLL
                        for (int v = 0; v < vectors.value; ++v) {
                          const int64_t at = start + i + v * lanes;
                          parts[v] = hn::MulAdd(load(a + at, count), load(b + at, count), parts[v]);
                        }
                      });
    total.add((parts[0] + parts[1]) + (parts[2] + parts[3]));
  }
  return hn::GetLane(hn::SumOfLanes(floats, total.total()));
}

template <class T>
HWY_INLINE void scale_row(const NormalizeRows& rows, int64_t row, Floats mean, Floats inverse) {
  const float* x = rows.x + row * rows.x_stride;
  T* out = static_cast<T*>(rows.out) + row * rows.out_stride;
  for_each_vector(rows.length, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Floats factor = rows.scale != nullptr ? inverse * load(rows.scale + i, count) : inverse;
    store(hn::MulAdd(load(x + i, count) - mean, factor,
                     rows.bias != nullptr ? load(rows.bias + i, count) : zeros()),
          out + i, count);
  });
}

// The variance is taken about the mean, in a pass of its own, so that a large mean costs no
// accuracy. The mean is taken about the first value, so that a flat row has it exactly.
void normalize(const NormalizeRows& given) {
  const NormalizeRows rows = given;
  const Floats share = splat(1 / static_cast<float>(rows.length));
  for (int64_t start = 0; start < rows.count; start += folded_rows) {
    const int64_t count = lesser(rows.count - start, folded_rows);
    const auto x = [&](int64_t i) FOVEAL_INLINE { return rows.x + (start + i) * rows.x_stride; };
    float means[lanes] = {};
    if (rows.centres) {
      const auto sum = [&](int64_t i) FOVEAL_INLINE {
        return fold_vectors<Kind::sum>(x(i), rows.length, splat(*x(i)));
      };
      store(fold_rows(count, sum, add_lanes) * share, means);
      for (int64_t i = 0; i < count; ++i) means[i] += *x(i);
    }
    const auto squares = [&](int64_t i) FOVEAL_INLINE {
      return fold_vectors<Kind::sum_of_squares>(x(i), rows.length, splat(means[i]));
    };
    float inverses[lanes];
    store(splat(1) / hn::Sqrt(fold_rows(count, squares, add_lanes) * share + splat(rows.epsilon)),
          inverses);
    for (int64_t i = 0; i < count; ++i) {
      rows.out_type == DataType::f32
          ? scale_row<float>(rows, start + i, splat(means[i]), splat(inverses[i]))
          : scale_row<BFloat16>(rows, start + i, splat(means[i]), splat(inverses[i]));
    }
  }
}

Bounds bounds(const float* x, int64_t size) {
  constexpr int ways = 4;
  Floats lows[ways] = {zeros(), zeros(), zeros(), zeros()};
  Floats highs[ways] = {zeros(), zeros(), zeros(), zeros()};
  Floats probes[ways] = {zeros(), zeros(), zeros(), zeros()};
  for_each_group<ways>(size, [&](auto vectors, int64_t i, auto count) FOVEAL_INLINE {
    FOVEAL_UNROLL
    for (int v = 0; v < vectors.value; ++v) {
      const Floats value = load(x + i + v * lanes, count);
      lows[v] = hn::Min(lows[v], value);
      highs[v] = hn::Max(highs[v], value);
      probes[v] = hn::MulAdd(value, zeros(), probes[v]);
    }
  });
  const Floats low = hn::Min(hn::Min(lows[0], lows[1]), hn::Min(lows[2], lows[3]));
  const Floats high = hn::Max(hn::Max(highs[0], highs[1]), hn::Max(highs[2], highs[3]));
  const Floats probe = (probes[0] + probes[1]) + (probes[2] + probes[3]);
  return {hn::GetLane(hn::MinOfLanes(floats, low)),
          hn::GetLane(hn::MaxOfLanes(floats, high) + hn::SumOfLanes(floats, probe))};
}

constexpr ReduceKernels table = {pick<AlongRows>, pick<DownColumns>, dot, normalize, bounds};

}  // namespace

template <Isa isa>
const ReduceKernels& ReduceKernels::compiled() {
  return table;
}
template const ReduceKernels& ReduceKernels::compiled<this_isa>();

}  // namespace foveal::cpu
