#include "foveal/ops/selection.hpp"

#include <cstring>

#include "core/elements.hpp"
#include "core/nest.hpp"
#include "cpu/engines/ranking.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/scan.hpp"

namespace foveal::cpu {

namespace {

class TopKKernel final : public Kernel {
 public:
  explicit TopKKernel(Request& request) : op_(request.options<TopK>()) {
    Argument& x = request.inputs[0];
    if (x.type == DataType::f16 || x.type == DataType::bf16) {
      want_f32(x);
      want_f32(request.outputs[0]);
    }
    type_ = x.type;
    const int axis = resolve_axis(op_.axis, x.rank());
    length_ = x.shape[axis];
    steps_ = {x.strides[axis], request.outputs[0].strides[axis], request.outputs[1].strides[axis]};
    Shape lines = x.shape;
    lines[axis] = 1;
    lines_ = Nest(lines, {x.strides, request.outputs[0].strides, request.outputs[1].strides});
    keys_ = reserve<uint64_t>(2 * length_, workers_of(request));
  }

  void run(const RunContext& context) const override {
    parallel_for(context.executor, lines_.iterations(), 50 + 3 * static_cast<double>(length_),
                 [&](Window lines, int worker) {
                   visit_number(type_, [&]<class T>(T) {
                     if constexpr (!is_half<T> && !std::is_same_v<T, bool>) {
                       for (int64_t line = lines.begin; line < lines.end; ++line) {
                         select<T>(context, lines_.offsets(line), keys_.in(context, worker));
                       }
                     }
                   });
                 });
  }

 private:
  // Up to so many are kept in order as they come, if few of the others will displace one.
  static constexpr int64_t max_inserted = 16;

  // It rises with the value, as rank_of does.
  template <class T>
  static auto order_of(T value) {
    if constexpr (std::is_same_v<T, float>) {
      return rank_of(value);
    } else if constexpr (std::is_same_v<T, double>) {
      constexpr uint64_t middle = uint64_t{1} << 63;
      const auto size = std::bit_cast<uint64_t>(std::abs(value));
      return std::isnan(value) ? UINT64_MAX : value < 0 ? middle - size : middle + size;
    } else {
      using Order = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;
      return static_cast<Order>(value) - static_cast<Order>(std::numeric_limits<T>::min());
    }
  }

  // Each of these leaves the best indices in the first keys.
  template <class T, class Rank>
  void insert_best(const T* x, const Rank& rank, uint64_t* keys) const {
    const int64_t step = steps_[0];
    const int64_t k = op_.k;
    std::array<decltype(rank(0)), max_inserted> ranks;
    const auto insert = [&](int64_t i, int64_t place) {
      const auto own = rank(i);
      for (; place > 0 && own < ranks[place - 1]; --place) {
        ranks[place] = ranks[place - 1];
        keys[place] = keys[place - 1];
      }
      ranks[place] = own;
      keys[place] = i;
    };
    for (int64_t i = 0; i < k; ++i) insert(i, i);
    // Values are compared faster than ranks, and one that is not surely worse gets a second look.
    const auto scan = [&](const auto& is_no_better) {
      T worst = x[keys[k - 1] * step];
      for (int64_t i = k, length = length_; i < length; ++i) {
        if (is_no_better(x[i * step], worst) || rank(i) >= ranks[k - 1]) continue;
        insert(i, k - 1);
        worst = x[keys[k - 1] * step];
      }
    };
    op_.largest ? scan(std::less_equal<T>()) : scan(std::greater_equal<T>());
  }

  template <class Rank>
  void sort_best(const Rank& rank, uint64_t* keys) const {
    uint64_t* spare = keys + length_;
    if constexpr (sizeof(rank(0)) == 4) {
      for (int64_t i = 0, length = length_; i < length; ++i) keys[i] = ranked(rank(i), i);
      sort_keys({keys, spare}, op_.k, spare);
    } else {
      for (int64_t i = 0, length = length_; i < length; ++i) spare[keys[i] = i] = rank(i);
      const auto is_before = [&](uint64_t a, uint64_t b) {
        return (__uint128_t{spare[a]} << 64 | a) < (__uint128_t{spare[b]} << 64 | b);
      };
      std::nth_element(keys, keys + op_.k - 1, spare, is_before);
      std::sort(keys, keys + op_.k, is_before);
    }
  }

  template <class T>
  void select(const RunContext& context, const Nest::Offsets& at, uint64_t* keys) const {
    const T* x = context.input<T>(0) + at[0];
    const int64_t step = steps_[0];
    using Order = decltype(order_of(T{}));
    const auto rank = [x, step, flip = op_.largest ? ~Order{0} : 0](int64_t i) -> Order {
      return order_of(x[i * step]) ^ flip;
    };
    op_.k <= max_inserted ? insert_best(x, rank, keys) : sort_best(rank, keys);
    for (int64_t i = 0; i < op_.k; ++i) {
      context.output<T>(0)[at[1] + i * steps_[1]] = x[index_in(keys[i]) * step];
      context.output<int64_t>(1)[at[2] + i * steps_[2]] = index_in(keys[i]);
    }
  }

  TopK op_;
  DataType type_;
  int64_t length_;
  std::array<int64_t, 3> steps_{};
  Nest lines_;
  Scratch<uint64_t> keys_;
};

class NonZeroKernel final : public Kernel {
 public:
  explicit NonZeroKernel(Request& request)
      : scan_(kernels_for<ScanKernels>(request)), shape_(request.inputs[0].shape) {
    want_type(request.inputs[0], DataType::boolean);
    want_dense(request.inputs[0]);
    want_dense(request.outputs[0]);
  }

  void run(const RunContext& context) const override {
    const int rank = shape_.size();
    const int64_t size = shape_.product();
    auto* rows = context.output<int64_t>(0);
    const int64_t count = rank == 0 ? (*context.input<uint8_t>(0) != 0 ? 1 : 0)
                                    : scan_.find_set(context.input<uint8_t>(0), size, rows);
    // From the last, so that no position is overwritten before it is read.
    for (int64_t i = count - 1; rank > 1 && i >= 0; --i) {
      int64_t position = rows[i];
      for (int axis = rank - 1; axis >= 0; position /= shape_[axis--]) {
        rows[i * rank + axis] = position % shape_[axis];
      }
    }
    std::fill(rows + count * rank, rows + size * rank, 0);
    *context.output<int64_t>(1) = count;
  }

 private:
  const ScanKernels& scan_;
  Shape shape_;
};

}  // namespace

Implementations selection_implementations() {
  return {implement<TopK, TopKKernel>("radix"), implement<NonZero, NonZeroKernel>("simd")};
}

}  // namespace foveal::cpu
