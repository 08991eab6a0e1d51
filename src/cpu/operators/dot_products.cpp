// A matrix times a vector that is no constant. The contraction engine would use one column of each
// tile.

#include "core/subnormals.hpp"
#include "cpu/families.hpp"
#include "cpu/kernels/reduce.hpp"
#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"

namespace foveal::cpu {

namespace {

namespace factor = ops::matmul_input;

bool is_matrix_by_vector(const Request& request) {
  const auto& op = request.options<MatMul>();
  const Argument& a = request.inputs[factor::a];
  const Argument& b = request.inputs[factor::b];
  const auto is_f32 = [](const TensorInfo& x) { return x.type == DataType::f32; };
  return is_f32(a) && is_f32(b) && is_f32(request.outputs[0]) && a.elements() > 0 &&
         !b.constant.present() && b.rank() <= 2 && b.elements() == a.shape.back() &&
         !op.transpose_a && ops::is_identity(op.activation) && !request.has(factor::bias) &&
         !request.has(factor::residual);
}

class DotProducts final : public LoopKernel {
 public:
  explicit DotProducts(Request& request)
      : kernel_(kernels_for<ReduceKernels>(request).dot),
        alpha_(request.options<MatMul>().alpha),
        length_(request.inputs[factor::b].elements()) {
    Argument& a = request.inputs[factor::a];
    want_contiguous_axis(a, a.rank() - 1);
    want_dense(request.inputs[factor::b]);
    want_dense(request.outputs[0]);
    Shape rows = a.shape;
    rows[a.rank() - 1] = 1;
    rows_ = Nest(rows, {TensorInfo(a.type, rows).strides, a.strides});
  }

  void run(const RunContext& context) const override {
    parallel_for(context.executor, rows_.iterations(), 10 + 0.1 * static_cast<double>(length_),
                 [&](Window rows, int /*worker*/) {
                   const FlushSubnormals flush;
                   for (int64_t row = rows.begin; row < rows.end; ++row) {
                     const Nest::Offsets at = rows_.offsets(row);
                     context.output<float>()[at[0]] =
                         alpha_ * kernel_(context.input<float>(factor::a) + at[1],
                                          context.input<float>(factor::b), length_);
                   }
                 });
  }

 private:
  decltype(ReduceKernels::dot) kernel_;
  float alpha_;
  int64_t length_;
  Nest rows_;
};

}  // namespace

Implementations dot_product_implementations() {
  return {implement<MatMul, DotProducts>("dot products", is_matrix_by_vector).with_priority(1)};
}

}  // namespace foveal::cpu
