#include "cpu/kernels/totals.hpp"

#include "cpu/kernels/plain_loops.hpp"

namespace foveal::cpu {

namespace {

using Kind = ReduceKind;

template <class T>
using Wide = std::conditional_t<std::is_floating_point_v<T>, double,
                                std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;
// Integers are totalled unsigned, so that they wrap.
template <class T>
using Total = std::conditional_t<std::is_floating_point_v<T>, double, uint64_t>;

constexpr bool is_least(Kind kind) { return kind == Kind::min || kind == Kind::arg_min; }

template <class T>
HWY_INLINE bool is_nan(T value) {
  if constexpr (std::is_floating_point_v<T>) return __builtin_isnan(value);
  return false;
}

// Without a branch, so that the loop around it becomes vectors.
HWY_INLINE bool either(bool a, bool b) { return (static_cast<int>(a) | static_cast<int>(b)) != 0; }

// NaN beats every number.
template <Kind kind, class T>
HWY_INLINE bool beats(T a, T b) {
  return either(is_least(kind) ? a < b : a > b, !either(!is_nan(a), is_nan(b)));
}

template <Kind kind, class T>
struct Fold {
  static constexpr bool picks = kind >= Kind::min;
  // Narrow integers are summed in 32 bits, so many at a time.
  static constexpr int64_t most_terms = !picks && sizeof(T) <= 2 ? 1 << 15 : INT64_MAX;
  using Part = std::conditional_t<picks, T, std::conditional_t<sizeof(T) <= 2, int32_t, Total<T>>>;
  using Whole = std::conditional_t<picks, T, Total<T>>;

  static HWY_INLINE Part term(T value) {
    const auto part = static_cast<Part>(value);  // NOLINT(bugprone-signed-char-misuse)
    if constexpr (kind == Kind::sum_of_squares) return part * part;
    return part;
  }
  template <class Sum>
  static HWY_INLINE Sum merge(Sum a, Sum b) {
    if constexpr (picks && std::is_integral_v<T>) {
      return is_least(kind) ? (b < a ? b : a) : (b > a ? b : a);
    }
    if constexpr (picks) return either(is_least(kind) ? b < a : b > a, is_nan(b)) ? b : a;
    return kind == Kind::product ? a * b : a + b;
  }

  // It keeps several parts where the compiler would not, or may not.
  static HWY_INLINE Part of_run(const T* x, int64_t size) {
    constexpr int64_t ways = 2 * 4 * lanes / sizeof(T);
    Part total = term(x[0]);
    int64_t i = 1;
    if ((picks || std::is_floating_point_v<T>)&&size >= 2 * ways) {
      Part parts[ways];
      for (int64_t j = 0; j < ways; ++j) parts[j] = term(x[j]);
      for (i = ways; i + ways <= size; i += ways) {
        _Pragma("GCC unroll 1") for (int64_t j = 0; j < ways; ++j) {
          parts[j] = merge(parts[j], term(x[i + j]));
        }
      }
      for (int64_t half = ways / 2; half > 0; half /= 2) {
        for (int64_t j = 0; j < half; ++j) parts[j] = merge(parts[j], parts[j + half]);
      }
      total = parts[0];
    }
    for (; i < size; ++i) total = merge(total, term(x[i]));
    return total;
  }

  static __attribute__((noinline)) Whole of_row(const T* x, int64_t length) {
    Whole total{};
    for (int64_t done = 0, size = 0; done < length; done += size) {
      size = lesser(most_terms, length - done);
      const auto part = static_cast<Whole>(of_run(x + done, size));
      total = done == 0 ? part : merge(total, part);
    }
    return total;
  }

  static HWY_INLINE Wide<T> result(Whole total, int64_t divisor) {
    const auto wide = static_cast<Wide<T>>(total);  // NOLINT(bugprone-signed-char-misuse)
    return picks || divisor == 1 ? wide : wide / static_cast<Wide<T>>(divisor);
  }
};

// The first or last place of a value that is there.
template <class T>
__attribute__((noinline)) int64_t place_of(const T* x, int64_t length, T value, bool last) {
  constexpr int64_t step = 4 * lanes / sizeof(T);
  constexpr hn::ScalableTag<T> tag;
  const auto matches = [&](int64_t i) FOVEAL_INLINE { return x[i] == value || is_nan(x[i]); };
  int64_t passed = 0;
  while (!is_nan(value) && passed + step <= length &&
         hn::AllFalse(tag, hn::LoadU(tag, x + (last ? length - step - passed : passed)) ==
                               hn::Set(tag, value))) {
    passed += step;
  }
  while (!matches(last ? length - 1 - passed : passed)) ++passed;
  return last ? length - 1 - passed : passed;
}

template <Kind kind, class T>
struct AlongRows {
  static void run(const ReduceBlock& block) {
    using F = Fold < kind<Kind::min ? kind : is_least(kind) ? Kind::min : Kind::max, T>;
    for (int64_t row = 0; row < block.count; ++row) {
      const T* x = static_cast<const T*>(block.x) + row * block.x_stride;
      const auto total = F::of_row(x, block.length);
      if constexpr (kind >= Kind::arg_min) {
        static_cast<int64_t*>(block.out)[row * block.out_stride] =
            place_of(x, block.length, total, block.last_index);
      } else {
        static_cast<Wide<T>*>(block.out)[row * block.out_stride] = F::result(total, block.divisor);
      }
    }
  }
};

template <Kind kind, class T>
struct DownColumns {
  using F = Fold<kind, T>;
  static constexpr int64_t strip = 1024;

  static void run(const ReduceBlock& given) {
    const ReduceBlock block = given;
    for (int64_t column = 0; column < block.count; column += strip) {
      const T* x = static_cast<const T*>(block.x) + column;
      const int64_t count = lesser(strip, block.count - column);
      if constexpr (kind >= Kind::arg_min) {
        positions(block, x, count, static_cast<int64_t*>(block.out) + column);
      } else {
        values(block, x, count, static_cast<Wide<T>*>(block.out) + column);
      }
    }
  }

  static HWY_INLINE void values(const ReduceBlock& block, const T* x, int64_t count, Wide<T>* out) {
    typename F::Part parts[strip];
    typename F::Whole totals[strip];
    for (int64_t done = 0, size = 0; done < block.length; done += size) {
      size = lesser(F::most_terms, block.length - done);
      for (int64_t i = 0; i < count; ++i) parts[i] = F::term(x[done * block.x_stride + i]);
      for (int64_t k = done + 1; k < done + size; ++k) {
        const T* row = x + k * block.x_stride;
        for (int64_t i = 0; i < count; ++i) parts[i] = F::merge(parts[i], F::term(row[i]));
      }
      for (int64_t i = 0; i < count; ++i) {
        const auto part = static_cast<typename F::Whole>(parts[i]);
        totals[i] = done == 0 ? part : F::merge(totals[i], part);
      }
    }
    for (int64_t i = 0; i < count; ++i) out[i] = F::result(totals[i], block.divisor);
  }

  static HWY_INLINE void positions(const ReduceBlock& block, const T* x, int64_t count,
                                   int64_t* out) {
    T best[strip];
    // From the far end, the first is the last.
    const int64_t first = block.last_index ? block.length - 1 : 0;
    const int64_t step = block.last_index ? -1 : 1;
    for (int64_t i = 0; i < count; ++i) {
      best[i] = x[first * block.x_stride + i];
      out[i] = first;
    }
    for (int64_t k = first + step; k >= 0 && k < block.length; k += step) {
      const T* row = x + k * block.x_stride;
      FOVEAL_INDEPENDENT
      for (int64_t i = 0; i < count; ++i) {
        const T value = row[i];
        const T known = best[i];
        const int64_t place = out[i];
        const bool wins = beats<kind>(value, known);
        best[i] = wins ? value : known;
        out[i] = wins ? k : place;
      }
    }
  }
};

template <template <Kind, class> class Direction>
ReduceKernel pick(Kind kind, DataType type) {
  const auto of = [&]<class T>(T) -> ReduceKernel {
    if constexpr (sizeof(T) == 8) {
      if (kind == Kind::product) return Direction<Kind::product, T>::run;
      if (kind == Kind::sum_of_squares) return Direction<Kind::sum_of_squares, T>::run;
    }
    switch (kind) {
      case Kind::min: return Direction<Kind::min, T>::run;
      case Kind::max: return Direction<Kind::max, T>::run;
      case Kind::arg_min: return Direction<Kind::arg_min, T>::run;
      case Kind::arg_max: return Direction<Kind::arg_max, T>::run;
      default: return Direction<Kind::sum, T>::run;
    }
  };
  return type == DataType::f64 ? of(double{}) : with_integer(type, of);
}

template <class T>
void running_sums_of(const RunningSums sums) {
  using Out = std::conditional_t<std::is_floating_point_v<T>, T, uint64_t>;
  const auto wide = [](T value) FOVEAL_INLINE { return static_cast<Total<T>>(Wide<T>(value)); };
  const T* x = static_cast<const T*>(sums.x);
  Out* out = static_cast<Out*>(sums.out);
  // An exclusive sum is the inclusive one, a step later.
  const int64_t late = sums.exclusive ? 1 : 0;
  for (int64_t i = 0; i < sums.columns * late; ++i) out[i] = 0;
  if (sums.length == late) return;
  out += late * sums.step;
  if (sums.columns == 1) {
    Total<T> total = wide(*x);
    *out = static_cast<Out>(total);
    for (int64_t k = 1; k < sums.length - late; ++k) {
      out[k * sums.step] = static_cast<Out>(total += wide(x[k * sums.step]));
    }
    return;
  }
  Total<T> totals[RunningSums::max_columns];
  for (int64_t i = 0; i < sums.columns; ++i) out[i] = static_cast<Out>(totals[i] = wide(x[i]));
  for (int64_t k = 1; k < sums.length - late; ++k) {
    FOVEAL_INDEPENDENT
    for (int64_t i = 0; i < sums.columns; ++i) {
      out[k * sums.step + i] = static_cast<Out>(totals[i] += wide(x[k * sums.step + i]));
    }
  }
}

void running_sums(const RunningSums& sums, DataType type) {
  with_number(type, [&]<class T>(T) { running_sums_of<T>(sums); });
}

constexpr TotalKernels table = {pick<AlongRows>, pick<DownColumns>, running_sums};

}  // namespace

template <Isa isa>
const TotalKernels& TotalKernels::compiled() {
  return table;
}
template const TotalKernels& TotalKernels::compiled<this_isa>();

}  // namespace foveal::cpu
