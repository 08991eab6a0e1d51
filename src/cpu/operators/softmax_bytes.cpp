#include "foveal/ops/softmax.hpp"

#include <cmath>

#include "cpu/engines/converter.hpp"
#include "cpu/engines/integer_terms.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/softmax_bytes.hpp"
#include "tables/integers.hpp"

namespace foveal::cpu {

namespace {

class ByteSoftmax final : public LoopKernel {
 public:
  explicit ByteSoftmax(Request& request)
      : op_(request.options<Softmax>()),
        kernels_(kernels_for<ByteSoftmaxKernels>(request)),
        flip_(flip_of(request.inputs[0].type) ^ (op_.beta < 0 ? 255 : 0)),
        store_(isa_of(request), {}, request.outputs[0], Rounding::nearest),
        table_(op_, request.inputs[0]) {
    const Shape shape = request.inputs[0].shape;
    const int axis = resolve_axis(op_.axis, shape.size());
    Dims order = memory_order(request.inputs[0]);
    std::stable_partition(order.begin(), order.end(), [&](int64_t other) { return other != axis; });
    want_order(request.inputs[0], order);
    want_order(request.outputs[0], order);
    size_ = shape[axis];
    rows_ = shape.product() / size_;
  }

  static bool accepts(const Request& request) { return request.inputs[0].is_quantized(); }

  void run(const RunContext& context) const override {
    parallel_for(context.executor, rows_, 15 + 0.2 * static_cast<double>(size_),
                 [&](Window rows, int /*worker*/) {
                   run_rows(context.input<uint8_t>(0) + rows.begin * size_, rows.size(),
                            context.output<uint8_t>() + rows.begin * size_);
                 });
  }

 private:
  void run_rows(const uint8_t* x, int64_t rows, uint8_t* out) const {
    // Short rows are narrowed many at a time.
    std::array<float, Converter::max_count + lanes_of(Isa::avx512)> values;
    int64_t held = 0;
    for (; rows > 0; --rows, x += size_) {
      ByteRow row{x,
                  size_,
                  flip_,
                  table_.low_factors.data(),
                  table_.high_factors.data(),
                  table_.exponentials.data(),
                  op_.log ? table_.terms.data() : nullptr};
      const auto [peak, sum] = kernels_.sum(row);
      const float factor = op_.log ? 1 : SoftmaxTable::one / static_cast<float>(sum);
      const float offset = op_.log ? SoftmaxTable::log_of_share(sum) : 0;
      for (; row.x < x + size_; row.x += row.length) {
        row.length = std::min(x + size_ - row.x, Converter::max_count - held);
        kernels_.write(row, peak, factor, offset, values.data() + held);
        if ((held += row.length) < Converter::max_count) continue;
        store_(values.data(), out, held);
        out += std::exchange(held, 0);
      }
    }
    store_(values.data(), out, held);
  }

  Softmax op_;
  const ByteSoftmaxKernels& kernels_;
  uint8_t flip_;
  Converter store_;
  int64_t size_ = 0;
  int64_t rows_ = 0;
  SoftmaxTable table_;
};

}  // namespace

Implementations byte_softmax_implementations() {
  return {implement<Softmax, ByteSoftmax>("table", ByteSoftmax::accepts)};
}

}  // namespace foveal::cpu
