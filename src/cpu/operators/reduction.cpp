#include "core/elements.hpp"
#include "cpu/engines/copy.hpp"
#include "cpu/engines/tiling.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/totals.hpp"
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
    reduced_last = reduced_first = order;
    std::stable_partition(reduced_first.begin(), reduced_first.end(),
                          [&](int64_t axis) { return reduced[axis]; });

    Strides out_strides = request.outputs[0].strides;
    for (int axis = 0; axis < x.rank() && !op.keep_dims; ++axis) {
      if (reduced[axis]) out_strides.insert(axis, 0);
    }
    kept = Nest(kept_shape, {x.strides, out_strides});
  }

  // The memory order in which each reduction is a contiguous row.
  Dims reduced_last;
  // And a column.
  Dims reduced_first;
};

// The minimum of nothing is ∞, or an integer type's greatest value.
class EmptyReduce final : public LoopKernel {
 public:
  explicit EmptyReduce(Request& request) {
    const TensorInfo& out = request.outputs[0];
    const ReduceKind kind = request.options<Reduce>().kind;
    const double lowest = out.type == DataType::boolean ? 0 : -HUGE_VAL;
    value_ = encode_real(out, kind == ReduceKind::mean      ? NAN
                              : kind == ReduceKind::product ? 1
                              : kind == ReduceKind::min     ? HUGE_VAL
                              : kind == ReduceKind::max     ? lowest
                                                            : 0);
    fill_ = StridedCopy(isa_of(request), out.with_strides(Strides::filled(out.rank(), 0)), out);
  }

  static bool accepts(const Request& request) { return request.inputs[0].elements() == 0; }

  void run(const RunContext& context) const override {
    fill_.run(context.executor, reinterpret_cast<const std::byte*>(&value_), context.output());
  }

 private:
  uint64_t value_;
  StridedCopy fill_;
};

class ReduceOperator final : public LoopKernel {
 public:
  explicit ReduceOperator(Request& request)
      : op_(request.options<Reduce>()), isa_(isa_of(request)) {
    choose_types(request);
    Loops loops(request);
    Nest::Loop across = loops.kept.take_innermost();
    bool columns = goes_down_columns(across);
    const bool is_short = loops.along.size < min_row && across.size >= min_row * min_row;
    if (!columns && loops.along.size > 1 && (is_short || loops.along.strides[0] != 1)) {
      want_order(request.inputs[0], is_short ? loops.reduced_first : loops.reduced_last);
      if (is_short) want_dense(request.outputs[0]);
      loops = Loops(request);
      across = loops.kept.take_innermost();
      columns = goes_down_columns(across);
    }
    length_ = loops.along.size;
    kernel_ = kernel_for(op_.kind, request.inputs[0].type, columns);
    x_stride_ = columns ? loops.along.strides[0] : across.strides[0];
    // As in a map's means. Each worker then reads the pixels that it has made.
    const bool is_tall = columns && across.size < few_columns * (is_float(result_) ? abreast : 1) &&
                         x_stride_ == across.size && length_ >= 8 * abreast;
    if (!gives_position(op_) && (columns ? is_tall : length_ >= 2 * part_elements)) {
      split(request, loops.kept, across, columns);
      return;
    }
    const int64_t unit = columns ? 256 / std::min<int64_t>(element_, 4) : 1;
    const int64_t least = columns && result_ != DataType::f32 ? 2048 / element_ : 1;
    tiling_ =
        Tiling(loops.kept, {}, across, round_up(std::max(ceil_div(8192, length_), least), unit), 0);
  }

  void run(const RunContext& context) const override {
    if (parts_ > 0) return run_in_parts(context);
    tiling_.run(context.executor, cost_of(length_), [&](const Tiling::Tile& tile) {
      kernel_(
          last_step({context.input(0) + tile.at[0] * element_, x_stride_, length_, tile.columns},
                    context, tile));
    });
  }

 private:
  // Shorter rows are turned into columns, if they are many.
  static constexpr int64_t min_row = 8;
  // Fewer columns than these are read so many rows abreast.
  static constexpr int64_t few_columns = 16;
  static constexpr int64_t abreast = 64;
  // Longer reductions are shared among threads.
  static constexpr int64_t part_elements = 1 << 16;
  // Wide ones have more parts, in groups that usual numbers of workers divide.
  static constexpr int64_t min_part_rows = 32;
  static constexpr int64_t part_group = 16;
  static constexpr int64_t max_part_groups = 3;

  static bool goes_down_columns(const Nest::Loop& across) {
    return across.strides[0] == 1 && across.strides[1] == 1;
  }
  double cost_of(int64_t elements) const {
    return 0.025 * static_cast<double>(elements * element_);
  }

  void choose_types(Request& request) {
    using enum DataType;
    Argument& x = request.inputs[0];
    const bool countable =
        !gives_position(op_) || x.elements() / request.outputs[0].elements() <= INT32_MAX;
    if (is_float(x.type) || x.is_quantized()) {
      result_ = countable && size_of(x.type) <= (is_float(x.type) ? 4 : 2) ? f32 : f64;
      const bool is_read_as_it_is =
          is_float(x.type) && result_ == f32 && kernel_for(op_.kind, x.type, false) != nullptr;
      if (!is_read_as_it_is) want_type(x, result_);
    } else {
      result_ = x.type == u8 || x.type == u16 || x.type == u32 || x.type == u64 ? u64 : i64;
      if (op_.kind == ReduceKind::product || op_.kind == ReduceKind::sum_of_squares) {
        want_type(x, result_);
      }
    }
    if (!gives_position(op_)) want_type(request.outputs[0], result_);
    element_ = size_of(x.type);
  }

  ReduceKernel kernel_for(ReduceKind kind, DataType type, bool columns) const {
    if (result_ != DataType::f32) {
      const auto& kernels = kernels_for<TotalKernels>(isa_);
      return (columns ? kernels.down_columns : kernels.along_rows)(kind, type);
    }
    const auto& kernels = kernels_for<ReduceKernels>(isa_);
    return (columns ? kernels.down_columns : kernels.along_rows)(kind, type);
  }

  // With the place of a tile's results, and a mean's division.
  ReduceBlock last_step(ReduceBlock block, const RunContext& context,
                        const Tiling::Tile& tile) const {
    block.out = context.output() + tile.at[1] * (gives_position(op_) ? 8 : size_of(result_));
    block.out_stride = tiling_.columns().strides[1];
    block.divisor = op_.kind == ReduceKind::mean ? length_ : 1;
    block.factor = 1 / static_cast<float>(block.divisor);
    block.last_index = op_.last_index;
    return block;
  }

  // Each tile is then one row, or all of the few columns.
  void split(const Request& request, const Nest& outer, const Nest::Loop& across, bool columns) {
    width_ = columns ? across.size : 1;
    ways_ = columns && width_ < few_columns ? abreast : 1;
    tiling_ = Tiling(outer, {}, across, width_, 0);
    parts_ = ceil_div(length_ * width_, part_elements);
    if (width_ >= few_columns) {
      parts_ = std::max(
          parts_, std::min(length_ / (min_part_rows * part_group), max_part_groups) * part_group);
    }
    merge_ = kernel_for(op_.kind == ReduceKind::sum_of_squares ? ReduceKind::sum : op_.kind,
                        request.outputs[0].type, columns);
    partials_ = reserve<std::byte>(tiling_.count() * partial_rows() * width_ * size_of(result_));
  }

  // Those of the parts, and one for the rows that are left over.
  int64_t partial_rows() const { return parts_ * ways_ + (length_ % ways_ != 0 ? 1 : 0); }

  void run_in_parts(const RunContext& context) const {
    const auto partial = [&](int64_t tile, int64_t row) {
      return partials_.in(context) + (tile * partial_rows() + row) * width_ * size_of(result_);
    };
    const auto reduce_rows = [&](int64_t tile, int64_t first, int64_t steps, int64_t ways,
                                 int64_t row) {
      kernel_({context.input(0) + (tiling_[tile].at[0] + first * width_) * element_, ways * width_,
               steps, ways * width_, partial(tile, row), 1, 1, false});
    };
    parallel_for(context.executor, tiling_.count() * parts_, cost_of(length_ * width_ / parts_),
                 [&](Window items, int /*worker*/) {
                   for (int64_t i = items.begin; i < items.end; ++i) {
                     const Window steps = Window{0, length_ / ways_}.part(i % parts_, parts_);
                     reduce_rows(i / parts_, steps.begin * ways_, steps.size(), ways_,
                                 i % parts_ * ways_);
                   }
                 });
    const double cost = cost_of(partial_rows() * width_);
    for_each_item(context.executor, tiling_.count(), cost, [&](int64_t tile, int /*worker*/) {
      const int64_t rest = length_ % ways_;
      if (rest != 0) reduce_rows(tile, length_ - rest, rest, 1, parts_ * ways_);
      merge_(last_step({partial(tile, 0), width_, partial_rows(), width_}, context, tiling_[tile]));
    });
  }

  Reduce op_;
  Isa isa_;
  // Of the values that the kernels write.
  DataType result_ = DataType::f32;
  int64_t element_ = 4;
  int64_t length_ = 0;
  int64_t x_stride_ = 0;
  ReduceKernel kernel_ = nullptr;
  Tiling tiling_;
  // The rest is for reductions that are split.
  int64_t parts_ = 0;
  int64_t width_ = 1;
  int64_t ways_ = 1;
  ReduceKernel merge_ = nullptr;
  Scratch<std::byte> partials_;
};

class CumulativeSumKernel final : public LoopKernel {
 public:
  explicit CumulativeSumKernel(Request& request)
      : op_(request.options<CumulativeSum>()), kernels_(kernels_for<TotalKernels>(request)) {
    for (Argument* argument : {request.inputs.data(), request.outputs.data()}) {
      if (ops::is_compute_float(argument->type)) want_f32(*argument);
      want_dense(*argument);
    }
    type_ = request.inputs[0].type;
    out_size_ = size_of(request.outputs[0].type);
    const Shape& shape = request.inputs[0].shape;
    const int axis = resolve_axis(op_.axis, shape.size());
    outer_ = shape.slice(0, axis).product();
    length_ = shape[axis];
    inner_ = shape.slice(axis + 1, shape.size()).product();
  }

  void run(const RunContext& context) const override {
    const int64_t strips = ceil_div(inner_, RunningSums::max_columns);
    const double cost = 0.5 * static_cast<double>(length_ * ceil_div(inner_, strips));
    parallel_for(context.executor, outer_ * strips, cost, [&](Window items, int /*worker*/) {
      for (int64_t item = items.begin; item < items.end; ++item) {
        const Window columns = Window{0, inner_}.part(item % strips, strips);
        const int64_t first =
            (item / strips * length_ + (op_.reverse ? length_ - 1 : 0)) * inner_ + columns.begin;
        kernels_.running_sums(
            {context.input(0) + first * size_of(type_), context.output() + first * out_size_,
             length_, op_.reverse ? -inner_ : inner_, columns.size(), op_.exclusive},
            type_);
      }
    });
  }

 private:
  CumulativeSum op_;
  const TotalKernels& kernels_;
  DataType type_ = DataType::none;
  int64_t out_size_ = 0;
  int64_t outer_ = 0;
  int64_t length_ = 0;
  int64_t inner_ = 0;
};

}  // namespace

Implementations reduction_implementations() {
  return {implement<Reduce, EmptyReduce>("fill", EmptyReduce::accepts),
          implement<Reduce, ReduceOperator>("simd"),
          implement<CumulativeSum, CumulativeSumKernel>("simd")};
}

}  // namespace foveal::cpu
