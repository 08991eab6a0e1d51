// What ONNX Runtime's optimizer has fused is spelled out again, for the passes to fuse their way.

#include <cfloat>

#include "foveal/ops/matmul.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/normalization.hpp"
#include "import/onnx/composites.hpp"

namespace foveal::onnx {

namespace {

Term plus(const Term& x, const Term& addend) { return addend.present() ? x + addend : x; }

template <UnaryKind Kind>
Terms biased(Call& call) {
  return {plus(call[0], call[1]).apply(Kind)};
}

Terms quick_gelu(Call& call) {
  const float alpha = call.real("alpha", 1.702f);
  return {call[0] * (alpha == 1 ? call[0] : call[0] * alpha).apply(UnaryKind::sigmoid)};
}

Terms fused_matmul(Call& call) {
  // A transposed batch has the matrices' rows as its first axis.
  const auto operand = [&](size_t input, std::string_view flag) {
    const int rank = call[input].rank();
    if (!call.flag(flag) || rank < 3) return call[input];
    Dims order = ops::axis_range(1, rank);
    order.insert(rank - 2, 0);
    return call[input].transpose(order);
  };
  const MatMul op{call.flag("transA"), call.flag("transB"), call.real("alpha", 1)};
  return {matrix_product(operand(0, "transBatchA"), operand(1, "transBatchB"), op)};
}

// With the parameters that the node has for it.
Unary fused_activation_of(const Call& call, std::optional<float> alpha, std::optional<float> beta) {
  using enum UnaryKind;
  return call.choice<Unary>("activation",
                            {{"", {identity}},
                             {"Clip", {clip, alpha.value_or(-FLT_MAX), beta.value_or(FLT_MAX)}},
                             {"Elu", {elu, alpha.value_or(1)}},
                             {"HardSigmoid", {hard_sigmoid, alpha.value_or(0), beta.value_or(0)}},
                             {"HardSwish", {hard_swish}},
                             {"LeakyRelu", {leaky_relu, alpha.value_or(0.01f)}},
                             {"Relu", {relu}},
                             {"Sigmoid", {sigmoid}},
                             {"Softplus", {softplus}},
                             {"Tanh", {tanh}},
                             {"ThresholdedRelu", {thresholded_relu, alpha.value_or(1)}}});
}

Terms fused_gemm(Call& call) {
  const auto given = [&](std::string_view name) {
    return call.has(name) ? std::optional(call.real(name, 0)) : std::nullopt;
  };
  return {call.convert_as("Gemm", call.inputs())[0].apply(
      fused_activation_of(call, given("activation_alpha"), given("activation_beta")))};
}

Terms fused_convolution(Call& call) {
  const auto given = [&](size_t index) -> std::optional<float> {
    if (!call.has("activation_params")) return std::nullopt;
    const std::vector<float>& all = call.attribute("activation_params").floats;
    return index < all.size() ? std::optional(all[index]) : std::nullopt;
  };
  const Term sums = call.convert_as("Conv", {call[0], call[1], call[2]})[0];
  return {plus(sums, call[3]).apply(fused_activation_of(call, given(0), given(1)))};
}

void refuse_statistics(const Call& call, std::initializer_list<size_t> outputs) {
  for (const size_t output : outputs) {
    if (call.wants_output(output)) unsupported("the outputs for training are not supported");
  }
}

Terms simplified_layer_norm(Call& call) {
  refuse_statistics(call, {1});
  return call.convert_as("RMSNormalization", call.inputs());
}

template <bool Rms>
Terms skip_layer_norm(Call& call) {
  refuse_statistics(call, {1, 2});
  const Term sum = plus(call[0], call[Rms ? 3 : 4]) + call[1];
  const LayerNorm op{.epsilon = call.real("epsilon", 1e-12f), .rms = Rms};
  return {sum.apply(op, {call[2], Rms ? Term() : call[3]}), sum, sum, sum};
}

Terms embed_layer_norm(Call& call) {
  const Term tokens = call[0];
  const Term places = call[8].present() ? call[8] : ops::positions(call, tokens.size(1));
  const auto rows = [&](size_t table, const Term& indices) {
    return call[table].apply(Gather{}, {indices});
  };
  Term sum = rows(2, tokens) + rows(3, places);
  if (call[1].present()) sum = sum + rows(4, call[1]);
  const Term mask = call[7].present() ? call[7] : tokens.like(0).broadcast(tokens.sizes());
  const Term lengths = mask.apply(BinaryKind::equal, mask.like(1))
                           .cast(DataType::i32)
                           .apply(Reduce{ReduceKind::sum, {1}});
  return {sum.apply(LayerNorm{.epsilon = call.real("epsilon", 1e-12f)}, {call[5], call[6]}),
          lengths, sum};
}

}  // namespace

Converters runtime_fusions_converters() {
  return {
      {"SimplifiedLayerNormalization", simplified_layer_norm, "axis epsilon stash_type"},
      {"com.microsoft.BiasGelu", biased<UnaryKind::gelu>},
      {"com.microsoft.EmbedLayerNormalization", embed_layer_norm, "epsilon mask_index_type"},
      {"com.microsoft.FastGelu", biased<UnaryKind::gelu_tanh>},
      {"com.microsoft.FusedConv", fused_convolution,
       "activation activation_params auto_pad dilations group kernel_shape pads strides"},
      {"com.microsoft.FusedGemm", fused_gemm,
       "activation activation_alpha activation_beta activation_gamma alpha beta transA transB"},
      {"com.microsoft.FusedMatMul", fused_matmul, "alpha transA transB transBatchA transBatchB"},
      {"com.microsoft.Gelu", biased<UnaryKind::gelu>},
      {"com.microsoft.QuickGelu", in_f32<quick_gelu>, "alpha"},
      {"com.microsoft.SkipLayerNormalization", skip_layer_norm<false>, "epsilon"},
      {"com.microsoft.SkipSimplifiedLayerNormalization", skip_layer_norm<true>, "epsilon"}};
}

}  // namespace foveal::onnx
