#include "cpu/kernels/attention.hpp"

#include "cpu/kernels/fold_lanes.hpp"
#include "cpu/kernels/halves.hpp"
#include "cpu/kernels/math.hpp"

namespace foveal::cpu {

namespace {

// Smaller weights are taken as 0. They could make subnormal products, which are slow.
constexpr float least_exponent = -64;

HWY_INLINE Floats weight_of(Floats exponent) {
  return hn::IfThenZeroElse(exponent < splat(least_exponent), exp2_by_table<0>(exponent));
}

template <class Score>
HWY_INLINE Floats largest_of(int64_t length, float before, const Score& score) {
  Floats largest[4] = {splat(before), splat(before), splat(before), splat(before)};
  for_each_group<4>(length, [&](auto vectors, int64_t i, auto count) FOVEAL_INLINE {
    FOVEAL_UNROLL
    for (int v = 0; v < vectors.value; ++v) {
      largest[v] = hn::Max(largest[v], first(score(i + v * lanes, count), count, largest[v]));
    }
  });
  return hn::Max(hn::Max(largest[0], largest[1]), hn::Max(largest[2], largest[3]));
}

// Scales and masks the scores in place, and returns the largest in each lane.
template <class T>
HWY_INLINE Floats apply_mask(float* scores, int64_t length, float scale, const T* mask,
                             bool is_uniform, float before) {
  return largest_of(length, before, [&](int64_t i, auto count) FOVEAL_INLINE {
    const Floats given = is_uniform ? splat(mask[0]) : load(mask + i, count);
    constexpr bool adds = std::is_same_v<T, float>;
    const Floats score =
        hn::IfThenElse(given == splat(adds ? -infinity : 0), splat(-infinity),
                       hn::MulAdd(load(scores + i), splat(scale), adds ? given : zeros()));
    store(score, scores + i);
    return score;
  });
}

HWY_INLINE void clear(float* from, int64_t length) {
  for (int64_t i = 0; i < length; i += lanes) store(zeros(), from + i, lesser(length - i, lanes));
}

// Those of the block that count for a query, from the block's first on.
HWY_INLINE KeyRange columns_of(const QueryState& state, KeyRange keys) {
  const auto within = [&](int64_t key) FOVEAL_INLINE {
    return key < keys.begin ? 0 : lesser(key, keys.end) - keys.begin;
  };
  return {within(state.keys.begin), within(state.keys.end)};
}

HWY_INLINE Floats prepare_row(const QueryRows& rows, int64_t row, KeyRange keys, float scale) {
  const KeyRange own = columns_of(rows.states[row], keys);
  const int64_t length = own.end - own.begin;
  const float before = rows.states[row].largest;
  float* scores = rows.scores + row * rows.score_stride + own.begin;
  const MaskRows& mask = rows.mask;
  if (mask.data == nullptr) {
    return largest_of(length, before,
                      [&](int64_t i, auto /*count*/) FOVEAL_INLINE { return load(scores + i); });
  }
  const auto masked = [&](const auto* data) FOVEAL_INLINE {
    return apply_mask(scores, length, scale,
                      data + row * mask.row_stride + (keys.begin + own.begin) * mask.key_stride,
                      mask.key_stride == 0, before);
  };
  return mask.is_boolean ? masked(static_cast<const uint8_t*>(mask.data))
                         : masked(static_cast<const float*>(mask.data));
}

// Returns the weights' sum in each lane.
HWY_INLINE Floats weigh_row(const QueryRows& rows, int64_t row, KeyRange keys, float largest,
                            Floats slope, bool has_totals) {
  QueryState& state = rows.states[row];
  const KeyRange own = columns_of(state, keys);
  float* scores = rows.scores + row * rows.score_stride;
  const Floats offset = splat(largest == -infinity ? 0 : largest);
  Floats sum = zeros();
  for_each_group<4>(own.end - own.begin, [&](auto vectors, int64_t i, auto count) FOVEAL_INLINE {
    FOVEAL_UNROLL
    for (int v = 0; v < vectors.value; ++v) {
      float* at = scores + own.begin + i + v * lanes;
      const Floats weight = first(weight_of((load(at) - offset) * slope), count, zeros());
      store(weight, at);
      sum += weight;
    }
  });
  clear(scores, own.begin);
  clear(scores + own.end, keys.end - keys.begin - own.end);
  if (has_totals && state.largest != largest && state.largest != -infinity) {
    const Floats factor = weight_of((splat(state.largest) - offset) * slope);
    float* totals = rows.totals + row * rows.total_stride;
    for_each_vector(rows.width, [&](int64_t i, auto count) FOVEAL_INLINE {
      store(load(totals + i, count) * factor, totals + i, count);
    });
    state.sum *= hn::GetLane(factor);
  }
  state.largest = largest;
  return sum;
}

void weigh(const QueryRows& given, KeyRange keys, float scale, bool has_totals) {
  const QueryRows rows = given;
  const Floats slope = splat((rows.mask.data == nullptr ? scale : 1) * log2_e);
  for (int64_t start = 0; start < rows.count; start += folded_rows) {
    const int64_t count = lesser(rows.count - start, folded_rows);
    float largest[lanes];
    store(fold_rows(
              count,
              [&](int64_t i) FOVEAL_INLINE { return prepare_row(rows, start + i, keys, scale); },
              [](Floats a, Floats b) FOVEAL_INLINE { return hn::Max(a, b); }),
          largest);
    const auto weights = [&](int64_t i) FOVEAL_INLINE {
      return weigh_row(rows, start + i, keys, largest[i], slope, has_totals);
    };
    float sums[lanes];
    store(fold_rows(count, weights, add_lanes), sums);
    for (int64_t i = 0; i < count; ++i) rows.states[start + i].sum += sums[i];
  }
}

template <class T>
HWY_INLINE void write_results(const QueryRows& rows, EmptyRows empty_rows, T* out, int64_t stride) {
  for (int64_t row = 0; row < rows.count; ++row) {
    const float sum = rows.states[row].sum;
    const float* totals = rows.totals + row * rows.total_stride;
    const bool has_result = sum > 0;
    const bool is_zero =
        empty_rows == EmptyRows::zeros_for_nan || (empty_rows == EmptyRows::zeros && sum == 0);
    const Floats factor = splat(has_result ? 1 / sum : is_zero ? 0 : __builtin_nanf(""));
    for_each_vector(rows.width, [&](int64_t i, auto count) FOVEAL_INLINE {
      store(has_result ? load(totals + i, count) * factor : factor, out + row * stride + i, count);
    });
  }
}

void finish(const QueryRows& given, EmptyRows empty_rows, DataType type, void* out,
            int64_t stride) {
  const QueryRows rows = given;
  if (type == DataType::f32) {
    return write_results(rows, empty_rows, static_cast<float*>(out), stride);
  }
  write_results(rows, empty_rows, static_cast<BFloat16*>(out), stride);
}

void rotate(const RotatedRows& given) {
  const RotatedRows rows = given;
  for (int64_t row = 0; row < rows.count; ++row) {
    float* out = rows.out + row * rows.out_stride;
    for_each_vector(rows.half, [&](int64_t i, auto count) FOVEAL_INLINE {
      const auto at = [&](const FloatRows& from, int64_t offset) FOVEAL_INLINE {
        return load(from.data + row * from.stride + offset + i, count);
      };
      const Floats u = at(rows.x, 0);
      const Floats v = at(rows.x, rows.half);
      const Floats low = u * at(rows.cosines, 0) - v * at(rows.sines, 0);
      const Floats high =
          v * at(rows.cosines, rows.second_angle) + u * at(rows.sines, rows.second_angle);
      store(low, out + i, count);
      store(high, out + rows.half + i, count);
    });
  }
}

constexpr AttentionKernels table = {weigh, finish, rotate};

}  // namespace

template <Isa isa>
const AttentionKernels& AttentionKernels::compiled() {
  return table;
}
template const AttentionKernels& AttentionKernels::compiled<this_isa>();

}  // namespace foveal::cpu
