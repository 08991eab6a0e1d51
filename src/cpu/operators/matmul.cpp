#include "ops/matmul.hpp"
#include "core/nest.hpp"
#include "core/subnormals.hpp"
#include "cpu/engines/gemm.hpp"
#include "cpu/engines/packed_weights.hpp"
#include "cpu/families.hpp"

namespace foveal::cpu {

namespace {

namespace operand = ops::matmul_input;

class MatMulKernel final : public Kernel {
 public:
  explicit MatMulKernel(Request& request)
      : op_(request.options<MatMul>()), epilogue_(isa_of(request), op_.activation) {
    stage(request);
    const auto as_result = [&](const TensorInfo& info) {
      return ops::result_matrix(info, request.outputs[0].shape, request.inputs[operand::a],
                                request.inputs[operand::b]);
    };
    const TensorInfo a = ops::left_matrix(op_, request.inputs[operand::a]);
    const TensorInfo b = ops::right_matrix(op_, request.inputs[operand::b]);
    const TensorInfo out = as_result(request.outputs[0]);
    const TensorInfo bias = as_result(request.inputs[operand::bias]);
    const TensorInfo residual = as_result(request.inputs[operand::residual]);
    const int64_t depth = a.shape.back();
    const int64_t columns = out.shape.back();
    gemm_ = Gemm(isa_of(request), columns, {{0, depth}});

    const ops::MatMulLines lines(a, b, out, bias, residual);
    batch_ = lines.batch;
    rows_ = lines.rows;
    matrices_ = lines.matrices;
    bias_step_ =
        bias.present() ? std::optional(columns == 1 ? 1 : bias.strides.back()) : std::nullopt;
    residual_step_ = residual.present() ? std::optional(columns == 1 ? 1 : residual.strides.back())
                                        : std::nullopt;

    split_ =
        WorkSplit({batch_.iterations(), rows_.size, gemm_.panels(),
                   rows_per_band(depth + gemm_.panel_width(), depth * columns), gemm_.row_cost(),
                   exchange_cost(depth), fetch_cost(depth * gemm_.panel_width())},
                  shares_of(request));
    row_offsets_ = grid_offsets(split_.band_lines(), rows_.strides[Lines::left]);
    column_stride_ = columns == 1 ? 1 : b.strides.back();
    depth_stride_ = b.strides.end()[-2];
    // Packing for a single row would only move b twice more.
    if (b_type_ != DataType::f32 ||
        (rows_.size == 1 && !request.inputs[operand::b].constant.present())) {
      multiply_row_ = kernels_for<GemmKernels>(request).multiply_row;
    } else {
      pack_b(request);
    }
  }

  void run(const RunContext& context) const override {
    const float* weights = multiply_row_ == nullptr ? weights_.get(context) : nullptr;
    for_each_flushed(
        context.executor, split_.tasks(), split_.task_cost(), [&](int64_t index, int /*worker*/) {
          const WorkSplit::Task task = split_[index];
          Nest::Offsets at = batch_.offsets(task.image);
          for (int i = 0; i < Nest::max_operands; ++i) at[i] += task.lines.begin * rows_.strides[i];
          if (multiply_row_ != nullptr) return run_row(context, at, task.units);
          for (int64_t panel = task.units.begin, count = 0; panel < task.units.end;
               panel += count) {
            count = gemm_.panels_at_once({panel, task.units.end}, task.lines.size());
            const Window columns = gemm_.columns_of(panel, count);
            GemmBlock block{.a = context.input<float>(operand::a) + at[Lines::left],
                            .row_offsets = row_offsets_.data(),
                            .rows = task.lines.size(),
                            .b = weights + packed_offset(at[Lines::matrix], panel),
                            .columns = columns.size(),
                            .out = context.output<float>() + at[Lines::result] + columns.begin,
                            .out_stride = rows_.strides[Lines::result]};
            add_addends(context, at, columns.begin, block);
            gemm_.multiply(block, epilogue_);
          }
        });
  }

 private:
  using Lines = ops::MatMulLines;

  void stage(Request& request) {
    Argument& a = request.inputs[operand::a];
    Argument& b = request.inputs[operand::b];
    Argument& out = request.outputs[0];
    // A single row waits for memory, so its weights stay narrow, if the CPU widens them quickly.
    const bool is_narrow =
        b.type == DataType::bf16 || (b.type == DataType::f16 && isa_of(request) != Isa::sse4);
    if (is_narrow && a.elements() == ops::left_matrix(op_, a).shape.back()) b_type_ = b.type;
    for (Argument& input : request.inputs) want_type(input, &input == &b ? b_type_ : DataType::f32);
    want_f32(out);
    want_contiguous_axis(a, a.rank() - (op_.transpose_a && a.rank() > 1 ? 2 : 1));
    if (b.rank() == 1 || b.strides.end()[-2] != 1) want_contiguous_axis(b, b.rank() - 1);
    if (b.rank() > 1) want_contiguous_axis(out, out.rank() - 1);
  }

  int64_t packed_offset(int64_t which, int64_t panel) const {
    return (which * gemm_.packed_columns() + gemm_.columns_of(panel).begin) * gemm_.depth();
  }

  PlacedPanel panel_at(int64_t part) const {
    const int64_t which = part / gemm_.panels();
    const int64_t panel = part % gemm_.panels();
    const Window columns = gemm_.columns_of(panel);
    return {{.column_stride = column_stride_,
             .depth_stride = depth_stride_,
             .columns = columns.size(),
             .depth = gemm_.depth(),
             .taps = 1,
             .factor = op_.alpha},
            matrices_.offsets(which)[1] + columns.begin * column_stride_,
            packed_offset(which, panel)};
  }

  void pack_b(Request& request) {
    PackedWeights::Packing packing{
        .key = {"matmul", {op_.transpose_b, std::bit_cast<int32_t>(op_.alpha)}},
        .weights = operand::b,
        .size = packed_offset(matrices_.iterations(), 0),
        .parts = matrices_.iterations() * gemm_.panels(),
        .pack = [this](int64_t part, const float* from, const float* /*scale*/, float* packed) {
          gemm_.pack(panel_at(part).at(from, packed));
        }};
    if (op_.alpha == 1) {
      packing.make_undo = [this, parts = packing.parts] {
        return unpacking(
            parts, [&](int64_t part) { return panel_at(part); }, gemm_.lanes());
      };
    }
    weights_ = PackedWeights(*this, request, std::move(packing));
  }

  void run_row(const RunContext& context, const Nest::Offsets& at, Window panels) const {
    const int64_t column = gemm_.columns_of(panels.begin).begin;
    GemmBlock block{.rows = 1,
                    .columns = gemm_.columns_of(panels.end - 1).end - column,
                    .out = context.output<float>() + at[Lines::result] + column};
    add_addends(context, at, column, block);
    const std::byte* b =
        context.input(operand::b) +
        (matrices_.offsets(at[Lines::matrix])[1] + column * column_stride_) * size_of(b_type_);
    multiply_row_({.a = context.input<float>(operand::a) + at[Lines::left],
                   .b = b,
                   .type = b_type_,
                   .column_stride = column_stride_,
                   .depth_stride = depth_stride_,
                   .columns = block.columns,
                   .depth = gemm_.depth(),
                   .factor = op_.alpha,
                   .out = block.out});
    epilogue_.apply(block.out, 1, block.columns, 0);
  }

  void add_addends(const RunContext& context, const Nest::Offsets& at, int64_t column,
                   GemmBlock& block) const {
    const float* bias =
        bias_step_ ? context.input<float>(operand::bias) + at[Lines::bias] + column * *bias_step_
                   : nullptr;
    const float* residual = residual_step_ ? context.input<float>(operand::residual) +
                                                 at[Lines::residual] + column * *residual_step_
                                           : nullptr;
    const bool plain_bias =
        !bias_step_ || (*bias_step_ == 1 && rows_.strides[Lines::bias] == 0 && op_.beta == 1);
    if (plain_bias && residual_step_.value_or(1) == 1 && multiply_row_ == nullptr) {
      block.bias = bias;
      block.addend = residual;
      block.addend_stride = rows_.strides[Lines::residual];
      return;
    }
    // Addends that the GEMM cannot read are summed in the output first.
    for (int64_t i = 0; i < block.rows; ++i) {
      for (int64_t j = 0; j < block.columns; ++j) {
        block.out[i * block.out_stride + j] =
            (bias_step_ ? op_.beta * bias[i * rows_.strides[Lines::bias] + j * *bias_step_] : 0) +
            (residual_step_ ? residual[i * rows_.strides[Lines::residual] + j * *residual_step_]
                            : 0);
      }
    }
    block.addend = block.out;
    block.addend_stride = block.out_stride;
  }

  MatMul op_;
  Epilogue epilogue_;
  Gemm gemm_;
  Nest batch_;
  Nest::Loop rows_;
  // Between columns. None if there is no such input.
  std::optional<int64_t> bias_step_;
  std::optional<int64_t> residual_step_;
  // Of b.
  DataType b_type_ = DataType::f32;
  Nest matrices_;
  int64_t column_stride_ = 0;
  int64_t depth_stride_ = 0;
  void (*multiply_row_)(const GemmRow&) = nullptr;
  WorkSplit split_;
  std::vector<int64_t> row_offsets_;
  PackedWeights weights_;
};

}  // namespace

Implementations matmul_implementations() { return {implement<MatMul, MatMulKernel>("gemm")}; }

}  // namespace foveal::cpu
