#include "cpu/kernels/folds.hpp"

#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {

namespace {

template <FoldKind kind, class T>
struct Folding {
  static constexpr Tag<T> tag{};
  static constexpr int64_t step = lanes_for<T>;
  static constexpr bool sums_floats = kind == FoldKind::sum && std::is_same_v<T, float>;

  template <class V>
  static HWY_INLINE V merge(V a, V b) {
    if constexpr (kind == FoldKind::sum) return a + b;
    if constexpr (kind == FoldKind::max_or_nan) return maximum(a, b);
    return kind == FoldKind::min ? hn::Min(a, b) : hn::Max(a, b);
  }

  // Taps is 0 for any count, and otherwise lets the rows' addresses stay in registers.
  template <int Taps>
  static void fold(const void* const* given, int64_t taps, float factor, T* out, int64_t size) {
    const void* own[Taps + 1];
    for (int t = 0; t < Taps; ++t) own[t] = given[t];
    const void* const* rows = Taps > 0 ? own : given;
    constexpr int ways = Taps > 0 ? 1 : 2;
    cover<ways * step>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      const auto row = [&](int64_t t, int j) FOVEAL_INLINE {
        return get(tag, static_cast<const T*>(rows[t]) + i + j * step, count - j * step);
      };
      Vector<T> totals[] = {row(0, 0), row(0, ways - 1)};
      for (int64_t t = 1; t < (Taps > 0 ? Taps : taps); ++t) {
        FOVEAL_UNROLL
        for (int j = 0; j < ways; ++j) totals[j] = merge(totals[j], row(t, j));
      }
      FOVEAL_UNROLL
      for (int j = 0; j < ways; ++j) {
        if constexpr (sums_floats) totals[j] *= splat(factor);
        put(totals[j], tag, out + i + j * step, count - j * step);
      }
    });
  }

  static void rows(const void* const* rows, int64_t taps, float factor, void* out, int64_t size) {
    (taps == 3   ? fold<3>
     : taps == 4 ? fold<4>
     : taps == 5 ? fold<5>
                 : fold<0>)(rows, taps, factor, static_cast<T*>(out), size);
  }

  static void advance(const void* row, void* running, bool begins, const void* other, void* out,
                      int64_t size) {
    using Running = std::conditional_t<sums_floats, double, T>;
    constexpr Tag<Running> wide;
    constexpr hn::Rebind<T, Tag<Running>> narrow_tag;
    for_each_block<lanes_for<Running>>(size, [&](int64_t i, auto count) FOVEAL_INLINE {
      auto total = widen<Running>(static_cast<const T*>(row) + i, count);
      if (!begins) total = merge(total, get(wide, static_cast<const Running*>(running) + i));
      put(total, wide, static_cast<Running*>(running) + i);
      if (out == nullptr) return;
      auto result = [&]() FOVEAL_INLINE {
        if constexpr (sums_floats) {
          return hn::DemoteTo(narrow_tag, total);
        } else {
          return total;
        }
      }();
      if (other != nullptr) {
        result = merge(result, get(narrow_tag, static_cast<const T*>(other) + i, count));
      }
      put(result, narrow_tag, static_cast<T*>(out) + i, count);
    });
  }

  static constexpr Fold table = {rows, advance};
};

template <FoldKind kind>
const Fold& extreme_of(DataType type) {
  return type == DataType::u8    ? Folding<kind, uint8_t>::table
         : type == DataType::u16 ? Folding<kind, uint16_t>::table
         : type == DataType::i16 ? Folding<kind, int16_t>::table
                                 : Folding<kind, float>::table;
}

const Fold& fold_of(FoldKind kind, DataType type) {
  switch (kind) {
    case FoldKind::min: return extreme_of<FoldKind::min>(type);
    case FoldKind::max: return extreme_of<FoldKind::max>(type);
    case FoldKind::max_or_nan: return Folding<FoldKind::max_or_nan, float>::table;
    default:
      return type == DataType::i32   ? Folding<FoldKind::sum, int32_t>::table
             : type == DataType::f64 ? Folding<FoldKind::sum, double>::table
                                     : Folding<FoldKind::sum, float>::table;
  }
}

constexpr FoldKernels table = {fold_of};

}  // namespace

template <Isa isa>
const FoldKernels& FoldKernels::compiled() {
  return table;
}
template const FoldKernels& FoldKernels::compiled<this_isa>();

}  // namespace foveal::cpu
