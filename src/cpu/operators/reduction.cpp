#include "core/elements.hpp"
#include "cpu/engines/tiling.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/reduce.hpp"
#include "ops/checks.hpp"

namespace foveal::cpu {

namespace {

bool gives_position(const Reduce& op) { return op.kind >= ReduceKind::arg_min; }

// A reduction as one loop along the reduced axes, inside a nest over the kept ones. Operand 0 is
// the input and operand 1 the output.
struct Loops {
  Nest::Loop along;
  Nest kept;

  explicit Loops(Request& request) {
    const auto& op = request.options<Reduce>();
    Argument& x = request.inputs[0];
    const auto reduced = ops::axis_mask(op.axes, x.rank());
    Shape kept_shape = x.shape;
    Shape reduced_shape = x.shape;
    Dims order = identity_order(x.rank());
    std::stable_partition(order.begin(), order.end(), [&](int64_t axis) { return !reduced[axis]; });
    for (int axis = 0; axis < x.rank(); ++axis) {
      (reduced[axis] ? kept_shape : reduced_shape)[axis] = 1;
    }
    // Positions count in row order, so the axes must merge in that order.
    const Strides row_order = TensorInfo(x.type, reduced_shape).strides;
    const auto reduced_nest = [&] {
      return Nest(reduced_shape, {x.strides, gives_position(op) ? row_order : x.strides});
    };
    if (reduced_nest().depth() > 1) want_order(x, order);
    along = {reduced_shape.product(), reduced_nest().take_innermost().strides};
    reduced_last = order;

    Strides out_strides = request.outputs[0].strides;
    for (int axis = 0; axis < x.rank() && !op.keep_dims; ++axis) {
      if (reduced[axis]) out_strides.insert(axis, 0);
    }
    kept = Nest(kept_shape, {x.strides, out_strides});
  }

  // The memory order in which each reduction is a contiguous row.
  Dims reduced_last;
};

bool is_vectorised(const Request& request) {
  const auto& op = request.options<Reduce>();
  const TensorInfo& x = request.inputs[0];
  const bool exact_in_f32 =
      op.kind >= ReduceKind::min && is_integer(x.type) && size_of(x.type) <= 2;
  const bool countable =
      !gives_position(op) ||
      x.elements() / std::max<int64_t>(request.outputs[0].elements(), 1) <= INT32_MAX;
  return x.elements() > 0 && countable && (ops::is_compute_float(x.type) || exact_in_f32);
}

class VectorReduce final : public Kernel {
 public:
  explicit VectorReduce(Request& request) : op_(request.options<Reduce>()) {
    if (!gives_position(op_)) want_f32(request.outputs[0]);
    const auto& kernels = kernels_for<ReduceKernels>(request);
    // As in the global pooling of a map that a model stores in bf16.
    const bool is_narrow = request.inputs[0].type == DataType::bf16 &&
                           op_.kind == ReduceKind::mean &&
                           goes_down_columns(Loops(request).kept.take_innermost());
    if (!is_narrow) want_f32(request.inputs[0]);
    element_ = size_of(request.inputs[0].type);
    Loops loops(request);
    Nest::Loop across = loops.kept.take_innermost();
    const bool columns = goes_down_columns(across);
    if (!columns && loops.along.size > 1 && loops.along.strides[0] != 1) {
      want_order(request.inputs[0], loops.reduced_last);
      loops = Loops(request);
      across = loops.kept.take_innermost();
    }
    length_ = loops.along.size;
    kernel_ = is_narrow ? kernels.sum_down_bf16
              : columns ? kernels.down_columns(op_.kind)
                        : kernels.along_rows(op_.kind);
    x_stride_ = columns ? loops.along.strides[0] : across.strides[0];
    tiling_ =
        Tiling(loops.kept, {}, across, round_up(ceil_div(8192, length_), columns ? 64 : 1), 0);
  }

  void run(const RunContext& context) const override {
    const float factor = op_.kind == ReduceKind::mean ? 1 / static_cast<float>(length_) : 1;
    tiling_.run(
        context.executor, 0.1 * static_cast<double>(length_), [&](const Tiling::Tile& tile) {
          kernel_({context.input(0) + tile.at[0] * element_, x_stride_, length_, tile.columns,
                   context.output() + tile.at[1] * (gives_position(op_) ? 8 : 4),
                   tiling_.columns().strides[1], factor, op_.last_index});
        });
  }

 private:
  static bool goes_down_columns(const Nest::Loop& across) {
    return across.strides[0] == 1 && across.strides[1] == 1;
  }

  Reduce op_;
  int64_t element_ = 4;
  int64_t length_ = 0;
  int64_t x_stride_ = 0;
  ReduceKernel kernel_ = nullptr;
  Tiling tiling_;
};

// For integers, doubles and empty inputs, in 64 bits.
class PlainReduce final : public Kernel {
 public:
  explicit PlainReduce(Request& request)
      : op_(request.options<Reduce>()), given_(request.inputs[0].type) {
    const TensorInfo& x = request.inputs[0];
    type_ = is_float(x.type) || x.is_quantized() ? DataType::f64
            : x.type == DataType::u64            ? x.type
                                                 : DataType::i64;
    want_type(request.inputs[0], type_);
    if (!gives_position(op_)) want_type(request.outputs[0], type_);
    const Loops loops(request);
    along_ = loops.along;
    kept_ = loops.kept;
  }

  void run(const RunContext& context) const override {
    parallel_for(context.executor, kept_.iterations(), 5 + static_cast<double>(along_.size),
                 [&](Window window, int /*worker*/) {
                   for (int64_t i = window.begin; i < window.end; ++i) {
                     if (type_ == DataType::f64) reduce<double, double>(context, kept_.offsets(i));
                     if (type_ == DataType::i64) {
                       reduce<int64_t, uint64_t>(context, kept_.offsets(i));
                     }
                     if (type_ == DataType::u64) {
                       reduce<uint64_t, uint64_t>(context, kept_.offsets(i));
                     }
                   }
                 });
  }

 private:
  // Integers are totalled unsigned, so that they wrap.
  template <class T, class Total>
  void reduce(const RunContext& context, const Nest::Offsets& at) const {
    const auto x = [&](int64_t i) { return context.input<T>(0)[at[0] + i * along_.strides[0]]; };
    T& out = context.output<T>()[at[1]];
    if (op_.kind < ReduceKind::min) {
      Total total = op_.kind == ReduceKind::product ? 1 : 0;
      for (int64_t i = 0; i < along_.size; ++i) {
        const auto value = static_cast<Total>(x(i));
        total = op_.kind == ReduceKind::product
                    ? total * value
                    : total + value * (op_.kind == ReduceKind::sum_of_squares ? value : 1);
      }
      out = static_cast<T>(total);
      if (op_.kind == ReduceKind::mean && (along_.size > 0 || type_ == DataType::f64)) {
        out /= static_cast<T>(along_.size);
      }
      return;
    }
    const bool least = op_.kind == ReduceKind::min || op_.kind == ReduceKind::arg_min;
    if (along_.size == 0) {
      out = bound<T>(least);
      return;
    }
    const auto beats = [&](T a, T b) {
      return (least ? a < b : a > b) || (std::isnan(a) && !std::isnan(b));
    };
    int64_t best = 0;
    for (int64_t i = 1; i < along_.size; ++i) {
      if (op_.last_index ? !beats(x(best), x(i)) : beats(x(i), x(best))) best = i;
    }
    if (gives_position(op_)) {
      context.output<int64_t>()[at[1]] = best;
    } else {
      out = x(best);
    }
  }

  // The minimum or maximum of nothing.
  template <class T>
  T bound(bool least) const {
    const double infinite = least ? HUGE_VAL : -HUGE_VAL;
    if (type_ == DataType::f64) return static_cast<T>(infinite);
    if (given_ == DataType::boolean) return least ? 1 : 0;
    return visit_integer(
        given_, [&]<class Given>(Given) { return static_cast<T>(from_double<Given>(infinite)); });
  }

  Reduce op_;
  DataType given_;
  DataType type_ = DataType::none;
  Nest::Loop along_;
  Nest kept_;
};

// In 64 bits, with the axes after the summed one left for the compiler to vectorise.
class CumulativeSumKernel final : public Kernel {
 public:
  explicit CumulativeSumKernel(Request& request)
      : op_(request.options<CumulativeSum>()), floats_(is_float(request.inputs[0].type)) {
    for (Argument* argument : {request.inputs.data(), request.outputs.data()}) {
      want_type(*argument, floats_ ? DataType::f64 : DataType::u64);
      want_dense(*argument);
    }
    const Shape& shape = request.inputs[0].shape;
    const int axis = resolve_axis(op_.axis, shape.size());
    outer_ = shape.slice(0, axis).product();
    length_ = shape[axis];
    inner_ = shape.slice(axis + 1, shape.size()).product();
  }

  void run(const RunContext& context) const override {
    parallel_for(context.executor, outer_, static_cast<double>(length_ * inner_),
                 [&](Window window, int /*worker*/) {
                   for (int64_t line = window.begin; line < window.end; ++line) {
                     floats_ ? scan<double>(context, line) : scan<uint64_t>(context, line);
                   }
                 });
  }

 private:
  template <class T>
  void scan(const RunContext& context, int64_t line) const {
    const int64_t first = (line * length_ + (op_.reverse ? length_ - 1 : 0)) * inner_;
    const int64_t step = op_.reverse ? -inner_ : inner_;
    const T* x = context.input<T>(0) + first;
    T* out = context.output<T>() + first;
    for (int64_t i = 0; i < inner_; ++i) out[i] = op_.exclusive ? 0 : x[i];
    for (int64_t k = 1; k < length_; ++k) {
      const T* before = out + (k - 1) * step;
      std::transform(before, before + inner_, x + (op_.exclusive ? k - 1 : k) * step,
                     out + k * step, std::plus<T>());
    }
  }

  CumulativeSum op_;
  bool floats_;
  int64_t outer_ = 0;
  int64_t length_ = 0;
  int64_t inner_ = 0;
};

}  // namespace

Implementations reduction_implementations() {
  return {implement<Reduce, VectorReduce>("simd", is_vectorised),
          implement<Reduce, PlainReduce>("plain"),
          implement<CumulativeSum, CumulativeSumKernel>("plain")};
}

}  // namespace foveal::cpu
