#include "cpu/engines/result_stage.hpp"

#include "cpu/families.hpp"
#include "ops/quantized.hpp"

namespace foveal::cpu {

ResultStage::ResultStage(const Request& request, const ProductForm& form, const TileKernel* tiles)
    : form_(form) {
  const Isa isa = isa_of(request);
  const auto is_taken = [&](DataType type) {
    if (tiles == nullptr) return false;
    if (tiles->arithmetic == Arithmetic::f16) return true;
    return type == DataType::f32 || (type == DataType::bf16 && tiles->takes_bf16);
  };
  const Activation& activation = ops::activation_of(ops::wrapped(request.op));
  const std::optional<std::pair<float, float>> clamp = ops::clamp_of(activation);
  const bool is_fused = tiles != nullptr && (clamp || is_fused_curve(activation.kind));
  if (!is_fused) {
    activation_ = ActivationPass(isa, activation);
  } else if (clamp && activation.kind != UnaryKind::identity) {
    epilogue_.activation = UnaryKind::clip;
    std::tie(epilogue_.low, epilogue_.high) = *clamp;
  } else {
    epilogue_.activation = activation.kind;
  }

  const ResultView& bias = form.bias;
  const ResultView& residual = form.residual;
  seeds_ = tiles == nullptr ||
           (bias.present() && (bias.column_stride != 1 || bias.stride[1] != 0 || form.beta != 1)) ||
           (residual.present() && (residual.column_stride != 1 || !is_taken(residual.type)));
  converts_ = !is_taken(form.out.type) || (!is_fused && form.out.type != DataType::f32);
  epilogue_.type = converts_ ? DataType::f32 : form.out.type;
  epilogue_.residual_type = seeds_ ? DataType::f32 : residual.type;
  if (seeds_ && residual.present()) {
    from_residual_ = PlaneCopier(isa, TensorInfo(residual.type, {}), {});
  }
  if (converts_) to_result_ = PlaneCopier(isa, {}, TensorInfo(form.out.type, {}));
}

Block ResultStage::begin(const Block& block, float* sums) const {
  Block inner = block;
  const int64_t columns = block.columns;
  if (converts_) {
    inner.out = as_bytes(sums);
    inner.out_stride = 4 * columns;
  }
  if (!seeds_) return inner;
  if (block.residual == nullptr) {
    std::fill_n(sums, block.rows * columns, 0.0f);
  } else {
    from_residual_({block.rows, columns, block.residual,
                    block.residual_stride / from_residual_.from_size(),
                    form_.residual.column_stride, as_bytes(sums), columns, 1});
  }
  const float beta = form_.beta;
  const int64_t step = form_.bias.column_stride;
  for (int64_t i = 0; block.bias != nullptr && i < block.rows; ++i) {
    const float* bias = block.bias + i * form_.bias.stride[1];
    for (int64_t j = 0; j < columns; ++j) sums[i * columns + j] += beta * bias[j * step];
  }
  inner.bias = nullptr;
  inner.residual = as_bytes(sums);
  inner.residual_stride = 4 * columns;
  return inner;
}

void ResultStage::convert(const Block& sums, const Block& block) const {
  to_result_({block.rows, block.columns, sums.out, block.columns, 1, block.out,
              block.out_stride / to_result_.to_size(), 1});
}

}  // namespace foveal::cpu
