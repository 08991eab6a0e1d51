#include "foveal/ops/softmax.hpp"

#include <cmath>

#include "cpu/engines/converter.hpp"
#include "cpu/engines/integer_terms.hpp"
#include "cpu/families.hpp"
#include "tables/integers.hpp"

namespace foveal::cpu {

namespace {

class ByteSoftmax final : public Kernel {
 public:
  explicit ByteSoftmax(Request& request)
      : op_(request.options<Softmax>()),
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
    parallel_for(context.executor, rows_, 10 + static_cast<double>(size_),
                 [&](Window rows, int /*worker*/) {
                   // Short rows are narrowed many at a time.
                   std::array<float, Converter::max_count> values;
                   int64_t held = 0;
                   uint8_t* out = context.output<uint8_t>() + rows.begin * size_;
                   for (int64_t row = rows.begin; row < rows.end; ++row) {
                     const std::span x(context.input<uint8_t>(0) + row * size_, size_);
                     int peak = 0;
                     for (const uint8_t value : x) peak = std::max(peak, value ^ flip_);
                     uint64_t sum = 0;
                     for (const uint8_t value : x) sum += table_.powers[peak - (value ^ flip_)];
                     const float factor = op_.log ? 1 : 0x1p31f / static_cast<float>(sum);
                     const float offset = op_.log ? SoftmaxTable::log_of_share(sum) : 0;
                     for (const uint8_t value : x) {
                       values[held++] = table_.terms[peak - (value ^ flip_)] * factor + offset;
                       if (held < Converter::max_count) continue;
                       store_(values.data(), out, held);
                       out += std::exchange(held, 0);
                     }
                   }
                   store_(values.data(), out, held);
                 });
  }

 private:
  Softmax op_;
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
