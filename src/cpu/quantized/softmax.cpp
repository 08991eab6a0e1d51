#include "foveal/ops/softmax.hpp"

#include <cmath>

#include "cpu/converter.hpp"
#include "cpu/quantized/products.hpp"

namespace foveal::cpu {

namespace {

// Bytes have only 256 distances from a row's peak. Their exponentials are whole numbers from a
// table, whose sum is exact, so no instruction set rounds differently.
class ByteSoftmax final : public Kernel {
 public:
  explicit ByteSoftmax(Request& request)
      : op_(request.options<Softmax>()),
        flip_(flip_of(request.inputs[0].type) ^ (op_.beta < 0 ? 255 : 0)),
        store_(isa_of(request), {}, request.outputs[0], Rounding::nearest) {
    const Shape shape = request.inputs[0].shape;
    const int axis = resolve_axis(op_.axis, shape.size());
    Dims order = memory_order(request.inputs[0]);
    std::stable_partition(order.begin(), order.end(), [&](int64_t other) { return other != axis; });
    want_order(request.inputs[0], order);
    want_order(request.outputs[0], order);
    size_ = shape[axis];
    rows_ = shape.product() / size_;
    for (size_t distance = 0; distance < powers_.size(); ++distance) {
      const double exponent = -std::abs(double{op_.beta}) * request.inputs[0].quantization.scale() *
                              static_cast<double>(distance);
      powers_[distance] = static_cast<uint32_t>(std::lround(one * std::exp(exponent)));
      terms_[distance] = static_cast<float>(op_.log ? exponent : std::exp(exponent));
    }
  }

  static bool accepts(const Request& request) { return request.inputs[0].is_quantized(); }

  void run(const RunContext& context) const override {
    parallel_for(
        context.executor, rows_, 10 + static_cast<double>(size_), [&](Window rows, int /*worker*/) {
          // Short rows are narrowed many at a time.
          std::array<float, Converter::max_count> values;
          int64_t held = 0;
          uint8_t* out = context.output<uint8_t>() + rows.begin * size_;
          for (int64_t row = rows.begin; row < rows.end; ++row) {
            const std::span x(context.input<uint8_t>(0) + row * size_, size_);
            int peak = 0;
            for (const uint8_t value : x) peak = std::max(peak, value ^ flip_);
            uint64_t sum = 0;
            for (const uint8_t value : x) sum += powers_[peak - (value ^ flip_)];
            const auto factor = static_cast<float>(op_.log ? 1 : one / static_cast<double>(sum));
            const auto offset =
                static_cast<float>(op_.log ? std::log(one / static_cast<double>(sum)) : 0);
            for (const uint8_t value : x) {
              values[held++] = terms_[peak - (value ^ flip_)] * factor + offset;
              if (held < Converter::max_count) continue;
              store_(values.data(), out, held);
              out += std::exchange(held, 0);
            }
          }
          store_(values.data(), out, held);
        });
  }

 private:
  static constexpr double one = 0x1p31;

  Softmax op_;
  uint8_t flip_;
  Converter store_;
  int64_t size_ = 0;
  int64_t rows_ = 0;
  std::array<uint32_t, 256> powers_{};
  std::array<float, 256> terms_{};
};

}  // namespace

Implementations byte_softmax_implementations() {
  return {implement<Softmax, ByteSoftmax>("table", ByteSoftmax::accepts)};
}

}  // namespace foveal::cpu
