#include <cmath>

#include "cpu/families.hpp"
#include "cpu/kernels/boxes.hpp"
#include "ops/prior_box.hpp"

namespace foveal::cpu {

namespace {

class PriorBoxKernel final : public Kernel {
 public:
  explicit PriorBoxKernel(Request& request)
      : op_(request.options<PriorBox>()),
        pattern_(ops::prior_pattern(op_)),
        kernel_(kernels_for<BoxKernels>(request).prior_row) {
    want_dense(request.outputs[0]);
    for (int64_t column = 0; column < op_.map_size.width; ++column) {
      const float x = (static_cast<float>(column) + op_.offset) * pattern_.step_x;
      for (size_t i = 0; i < pattern_.corners.size(); ++i) {
        first_row_.push_back(pattern_.corners[i] + (i % 2 == 0 ? x : 0));
      }
    }
  }

  void run(const RunContext& context) const override {
    const int64_t size = std::ssize(first_row_);
    const int64_t height = op_.map_size.height;
    parallel_for(context.executor, height, 0.2 * static_cast<double>(size),
                 [&](Window rows, int /*worker*/) {
                   for (int64_t row = rows.begin; row < rows.end; ++row) {
                     float* out = context.output<float>() + row * size;
                     kernel_({first_row_.data(), size,
                              (static_cast<float>(row) + op_.offset) * pattern_.step_y,
                              op_.clip ? 0 : -HUGE_VALF, op_.clip ? 1 : HUGE_VALF,
                              pattern_.variances.data(), out, out + height * size});
                   }
                 });
  }

 private:
  PriorBox op_;
  ops::PriorPattern pattern_;
  void (*kernel_)(const PriorRow&);
  // A row of cells centred on y = 0.
  std::vector<float> first_row_;
};

}  // namespace

Implementations prior_box_implementations() {
  return {implement<PriorBox, PriorBoxKernel>("simd")};
}

}  // namespace foveal::cpu
