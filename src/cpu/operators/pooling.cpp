#include "ops/pooling.hpp"
#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/sliding_rows.hpp"
#include "cpu/families.hpp"

namespace foveal::cpu {

namespace {

bool has_countable_pixels(const Request& request) {
  const auto& op = request.options<Pooling>();
  return !op.indices || ops::MapView(request.inputs[0], op.layout).pixels() <= INT32_MAX;
}

class PoolingOperator final : public Kernel {
 public:
  explicit PoolingOperator(Request& request)
      : op_(request.options<Pooling>()),
        x_type_(map_type(request, request.inputs[0])),
        out_type_(map_type(request, request.outputs[0])),
        rows_(*this, workers_of(request),
              want_channels_last(request.inputs[0], op_.layout, x_type_), x_type_,
              ops::sliding_window(op_, request.inputs[0])),
        out_(want_even_pixels(request.outputs[0], op_.layout, out_type_)),
        kernel_(kernels_with_bf16<SlidingKernels>(full_isa_of(request))
                    .pooling(x_type_, op_.kind, op_.indices)) {
    if (op_.indices) {
      want_order(request.outputs[1], channels_last_order(request.outputs[1].rank(), op_.layout));
    }
  }

  void run(const RunContext& context) const override {
    const ops::SlidingWindow& axes = rows_.axes();
    const int64_t out_stride = out_.pixel_stride();
    const int64_t element = size_of(out_type_);
    parallel_for(
        context.executor, rows_.items(), rows_.item_cost(), [&](Window window, int worker) {
          for (int64_t index = window.begin; index < window.end; ++index) {
            SlidingRows::Item item = rows_.item(context, index, worker);
            item.row.out =
                context.output() +
                (item.image * out_.batch_stride + item.pixel * out_stride + item.channel) * element;
            item.row.out_type = out_type_;
            item.row.out_pixel_stride = out_stride;
            PoolingRow pool{item.row.row_count, 0, axes[2].input, nullptr, out_.channels,
                            item.first_pixels};
            if (op_.count_padding) {
              pool.counted_rows =
                  axes[0].taps_within_padding(item.slice) * axes[1].taps_within_padding(item.line);
              pool.first_counted -= axes[2].before;
              pool.end_counted += axes[2].after;
            }
            if (op_.indices) {
              pool.indices = context.output<int64_t>(1) +
                             (item.image * out_.pixels() + item.pixel) * out_.channels +
                             item.channel;
            }
            kernel_(item.row, pool);
          }
        });
  }

 private:
  Pooling op_;
  DataType x_type_;
  DataType out_type_;
  SlidingRows rows_;
  ops::MapView out_;
  PoolingKernel kernel_;
};

}  // namespace

Implementations pooling_implementations() {
  return {implement<Pooling, PoolingOperator>("simd", has_countable_pixels)};
}

}  // namespace foveal::cpu
