// Contiguous rows are vectorised along the row. Everything else puts one softmax in each lane:
// inner axes as they lie, and very short rows after a transposition within the first-level cache.

#include "cpu/kernels/softmax.hpp"
#include "cpu/engines/copy.hpp"
#include "cpu/families.hpp"
#include "foveal/ops/softmax.hpp"

namespace foveal::cpu {

namespace {

// Below this length, transposing costs less than a row's last, partial vector, which is cheap only
// where there are masks.
int64_t short_row_limit(Isa isa) { return isa == Isa::avx512 ? 9 : 4 * lanes_of(isa); }

class SoftmaxKernel final : public LoopKernel {
 public:
  explicit SoftmaxKernel(Request& request) : op_(request.options<Softmax>()) {
    const TensorInfo& x = request.inputs[0];
    const TensorInfo& out = request.outputs[0];
    const Isa isa = isa_of(request);
    const int axis = resolve_axis(op_.axis, x.rank());
    along_ = {x.shape[axis], {out.strides[axis], x.strides[axis]}};
    Shape others = x.shape;
    others[axis] = 1;
    Nest nest(others, {out.strides, x.strides});
    const Nest::Loop across = nest.take_innermost();

    const auto contiguous = [](const Nest::Loop& loop) {
      return loop.strides[0] == 1 && loop.strides[1] == 1;
    };
    const bool few = across.size < lanes_of(isa) / 2;
    as_rows_ = few || (along_.size >= short_row_limit(isa) && !contiguous(across));
    direct_ = x.type == DataType::f32 && contiguous(as_rows_ ? along_ : across);
    const auto& kernels = kernels_for<SoftmaxKernels>(isa);
    kernel_ = as_rows_ ? kernels.along_rows : kernels.down_columns;

    const int64_t wanted = std::max<int64_t>((direct_ && as_rows_ ? 16384 : 4096) / along_.size, 1);
    tiling_ = Tiling(nest, {}, across, as_rows_ ? wanted : round_up(wanted, 4 * lanes_of(isa)), 0);
    if (direct_) return;
    load_ = PlaneCopier(isa, x, {});
    store_ = PlaneCopier(isa, {}, out);
    buffer_ = reserve<float>(along_.size * tiling_.tile_columns(), workers_of(request));
  }

  void run(const RunContext& context) const override {
    const double cost = 0.3 * static_cast<double>(along_.size * tiling_.tile_columns());
    for_each_item(context.executor, tiling_.count(), cost, [&](int64_t item, int worker) {
      const Tiling::Tile tile = tiling_[item];
      if (direct_) {
        const Nest::Offsets& strides = as_rows_ ? tiling_.columns().strides : along_.strides;
        kernel_({context.input<float>(0) + tile.at[1], strides[1],
                 context.output<float>() + tile.at[0], strides[0], along_.size, tile.columns,
                 op_.beta, op_.log});
      } else {
        run_buffered(context, tile, buffer_.in(context, worker));
      }
    });
  }

 private:
  void run_buffered(const RunContext& context, const Tiling::Tile& tile, float* buffer) const {
    const Nest::Loop across{tile.columns, tiling_.columns().strides};
    const Nest::Loop& rows = as_rows_ ? across : along_;
    const Nest::Loop& columns = as_rows_ ? along_ : across;
    load_({rows.size, columns.size, context.input(0) + tile.at[1] * load_.from_size(),
           rows.strides[1], columns.strides[1], as_bytes(buffer), columns.size, 1});
    kernel_(
        {buffer, columns.size, buffer, columns.size, along_.size, across.size, op_.beta, op_.log});
    store_({rows.size, columns.size, as_bytes(buffer), columns.size, 1,
            context.output() + tile.at[0] * store_.to_size(), rows.strides[0], columns.strides[0]});
  }

  Softmax op_;
  Nest::Loop along_;
  Tiling tiling_;
  bool as_rows_ = false;
  bool direct_ = false;
  void (*kernel_)(const SoftmaxBlock&) = nullptr;
  PlaneCopier load_;
  PlaneCopier store_;
  Scratch<float> buffer_;
};

}  // namespace

Implementations softmax_implementations() { return {implement<Softmax, SoftmaxKernel>("simd")}; }

}  // namespace foveal::cpu
