#include "ops/matmul.hpp"

#include "core/nest.hpp"
#include "cpu/engines/byte_products.hpp"
#include "cpu/engines/gemm.hpp"
#include "cpu/hardware.hpp"
#include "cpu/kernels/quantized.hpp"

namespace foveal::cpu {

namespace {

class ByteMatMul final : public Kernel {
 public:
  explicit ByteMatMul(Request& request)
      : kernels_(kernels_for<QuantizedKernels>(request)),
        flip_(flip_of(request.inputs[0].type)),
        out_size_(size_of(request.outputs[0].type)) {
    const MatMul& op = *inner_options<MatMul>(request);
    const int rank = request.inputs[0].rank();
    want_contiguous_axis(request.inputs[0], op.transpose_a && rank > 1 ? rank - 2 : rank - 1);
    if (request.inputs[1].rank() > 1) {
      want_contiguous_axis(request.outputs[0], request.outputs[0].rank() - 1);
    }
    const TensorInfo a = ops::left_matrix(op, request.inputs[0]);
    const TensorInfo b = ops::right_matrix(op, request.inputs[1]);
    TensorInfo result = request.outputs[0];
    result.quantization = {};
    const TensorInfo out =
        ops::result_matrix(result, result.shape, request.inputs[0], request.inputs[1]);
    const ops::MatMulLines lines(a, b, out);
    batch_ = lines.batch;
    rows_ = lines.rows;
    depth_ = a.shape.back();
    copies_rows_ = flip_ != 0 || depth_ % 4 != 0;

    const auto read = [matrices = lines.matrices, depth = depth_, down = b.strides.end()[-2],
                       across = b.strides.back()](const std::byte* values, int64_t matrix,
                                                  int64_t column, uint8_t* to) {
      const auto* first =
          reinterpret_cast<const uint8_t*>(values) + matrices.offsets(matrix)[1] + column * across;
      for (int64_t k = 0; k < depth; ++k) to[k] = first[k * down];
    };
    gemm_.emplace(*this, request,
                  ByteGemm::Layout{{{0, depth_}},
                                   lines.matrices.iterations(),
                                   1,
                                   out.shape.back(),
                                   op.transpose_b ? "rows" : "columns",
                                   read});
    split_ =
        WorkSplit({batch_.iterations(), rows_.size, gemm_->units(),
                   std::max<int64_t>(l2_cache_bytes() / 4 / (depth_ + 64), 24), gemm_->row_cost(),
                   exchange_cost(depth_) / 4, fetch_cost(gemm_->unit_bytes()) / 4},
                  shares_of(request));
    row_offsets_ = grid_offsets(split_.band_lines(),
                                copies_rows_ ? depth_ : rows_.strides[ops::MatMulLines::left]);
    if (copies_rows_) {
      band_ = reserve<uint8_t>(split_.band_lines() * depth_ + 4, workers_of(request));
    }
    gemm_->reserve_rows(*this, split_.band_lines(), workers_of(request));
  }

  static bool accepts(const Request& request) {
    return inner_options<MatMul>(request) != nullptr && is_byte_product(request);
  }

  void run(const RunContext& context) const override {
    using Lines = ops::MatMulLines;
    const ByteGemm::Run weights = gemm_->prepare(context);
    parallel_for(
        context.executor, split_.tasks(), split_.task_cost(), [&](Window tasks, int worker) {
          for (int64_t index = tasks.begin; index < tasks.end; ++index) {
            const WorkSplit::Task task = split_[index];
            const Nest::Offsets at = batch_.offsets(task.image);
            const uint8_t* a = context.input<uint8_t>(0) + at[Lines::left] +
                               task.lines.begin * rows_.strides[Lines::left];
            if (copies_rows_) {
              kernels_.copy_flipped({a, rows_.strides[Lines::left], task.lines.size(), flip_},
                                    band_.in(context, worker), depth_, depth_);
              a = band_.in(context, worker);
            }
            gemm_->multiply(
                context, weights,
                {a, 0, row_offsets_.data(), task.lines.size(), at[Lines::matrix], task.units,
                 context.output() +
                     (at[Lines::result] + task.lines.begin * rows_.strides[Lines::result]) *
                         out_size_,
                 rows_.strides[Lines::result]},
                worker);
          }
        });
  }

 private:
  const QuantizedKernels& kernels_;
  uint8_t flip_;
  int64_t out_size_;
  Nest batch_;
  Nest::Loop rows_;
  int64_t depth_ = 0;
  bool copies_rows_ = false;
  std::optional<ByteGemm> gemm_;
  WorkSplit split_;
  std::vector<int64_t> row_offsets_;
  Scratch<uint8_t> band_;
};

}  // namespace

Implementations byte_matmul_implementations() {
  return {implement<Quantized, ByteMatMul>("8-bit gemm", ByteMatMul::accepts)};
}

}  // namespace foveal::cpu
