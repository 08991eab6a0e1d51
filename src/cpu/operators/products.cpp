#include "cpu/engines/contraction.hpp"
#include "cpu/engines/convolution_setup.hpp"
#include "cpu/engines/tile_choice.hpp"
#include "cpu/families.hpp"
#include "ops/block_weights.hpp"
#include "ops/dynamic_quantization.hpp"
#include "ops/quantized.hpp"
#include "tables/integers.hpp"

namespace foveal::cpu {

namespace {

template <Arithmetic arithmetic>
bool uses(const Request& request) {
  return tiles_for(request).arithmetic == arithmetic;
}

// Its bias, residual and activation are those of a product of floats.
bool is_byte_product_to_floats(const Request& request) {
  const Op& op = request.options<Quantized>().op;
  const TensorInfo& out = request.outputs[0];
  const auto is_f32_or_absent = [&](size_t input) {
    return !request.has(input) || request.inputs[input].type == DataType::f32;
  };
  return out.type == DataType::f32 && ops::is_product(op) && is_f32_or_absent(in::bias) &&
         is_f32_or_absent(in::residual) && !request.has(in::scale) &&
         ops::Product::of(op, std::span(request.inputs).first(in::bias), out.shape);
}

// They are one kernel, and their names tell users of its arithmetic.
template <OpOptions Options>
Implementations in_floats() {
  return {implement<Options, Contraction>("gemm", uses<Arithmetic::f32>),
          implement<Options, Contraction>("split bf16 gemm", uses<Arithmetic::split_bf16>),
          implement<Options, Contraction>("bf16 gemm", uses<Arithmetic::bf16>),
          implement<Options, Contraction>("f16 gemm")};
}

}  // namespace

Implementations product_implementations() {
  return concatenated<Implementation>(
      {in_floats<Convolution>(),
       in_floats<Deconvolution>(),
       in_floats<MatMul>(),
       in_floats<ops::BlockProduct>(),

       {implement<Quantized, Contraction>("8-bit gemm", is_byte_product),
        implement<Quantized, Contraction>("8-bit gemm", is_byte_product_to_floats),
        implement<ops::QuantizedResidual, Contraction>("8-bit gemm"),
        implement<ops::DynamicProduct, Contraction>("dynamic 8-bit gemm")}});
}

}  // namespace foveal::cpu
