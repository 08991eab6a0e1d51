#include "cpu/engines/contraction.hpp"
#include "cpu/engines/tile_choice.hpp"
#include "cpu/families.hpp"
#include "ops/block_weights.hpp"
#include "ops/dynamic_quantization.hpp"
#include "tables/integers.hpp"

namespace foveal::cpu {

namespace {

template <Arithmetic arithmetic>
bool uses(const Request& request) {
  return tiles_for(request).arithmetic == arithmetic;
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
        implement<ops::QuantizedResidual, Contraction>("8-bit gemm"),
        implement<ops::DynamicProduct, Contraction>("dynamic 8-bit gemm")}});
}

}  // namespace foveal::cpu
