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
  template <class T>
  void select(const RunContext& context, const Nest::Offsets& at, uint64_t* keys) const {
    const T* x = context.input<T>(0) + at[0];
    const int64_t step = steps_[0];
    const uint32_t flip = op_.largest ? UINT32_MAX : 0;
    for (int64_t i = 0, length = length_; i < length; ++i) {
      if constexpr (std::is_same_v<T, float>) {
        keys[i] = ranked(rank_of(x[i * step]) ^ flip, i);
      } else {
        keys[i] = ranked(sizeof(T) == 8 ? 0
                                        : (static_cast<uint32_t>(x[i * step]) +
                                           (std::is_signed_v<T> ? 0x80000000 : 0)) ^
                                              flip,
                         i);
      }
    }
    if constexpr (sizeof(T) == 8) {
      std::partial_sort(keys, keys + op_.k, keys + length_, [&](uint64_t a, uint64_t b) {
        const auto value = [&](uint64_t key) { return x[index_in(key) * step]; };
        const auto order = [&](uint64_t key) {
          return std::pair(std::isnan(value(key)), std::isnan(value(key)) ? 0 : value(key));
        };
        return order(a) == order(b) ? a < b : (order(a) > order(b)) == op_.largest;
      });
    } else {
      sort_keys({keys, keys + length_}, op_.k, keys + length_);
    }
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
