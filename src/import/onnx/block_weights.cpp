// ONNX Runtime's operators on weights of 4 and 8 bits with a scale for each block.

#include "ops/block_weights.hpp"

#include "foveal/ops/matmul.hpp"
#include "foveal/ops/movement.hpp"
#include "import/onnx/call.hpp"
#include "ops/checks.hpp"

namespace foveal::onnx {

namespace {

int bits_of(const Call& call) {
  const int64_t bits = call.integer("bits", 4);
  if (bits != 4 && bits != 8) unsupported("bits: expected 4 or 8, got {}", bits);
  return static_cast<int>(bits);
}

int64_t block_of(const Call& call, std::optional<int64_t> fallback = {}) {
  const int64_t block = call.integer("block_size", fallback);
  expect(ops::is_product_block(block), "block_size", "a power of two from 16 on", block);
  return block;
}

// From rows of bytes to `count` integers each.
Term unpacked(const Term& bytes, int bits, Size count) {
  return (bits == 4 ? ops::unpack_nibbles(bytes, false) : bytes).slice(-1, 0, count);
}

Terms matmul_n_bits(Call& call) {
  if (call[4].present()) unsupported("g_idx is not supported");
  const int bits = bits_of(call);
  const int64_t columns = call.integer("N");
  expect(call[0].pinned_size(-1) == call.integer("K"), "K", call[0].size(-1), call.integer("K"));
  const Term scales = call[2].cast(DataType::f32).reshape({columns, -1});
  Term zero_points = call[3];
  if (zero_points.present()) {
    zero_points = zero_points.reshape({columns, -1});
    if (zero_points.type() == DataType::u8) {
      zero_points = unpacked(zero_points, bits, scales.size(1));
    }
    zero_points = zero_points.cast(DataType::f32);
  }
  // The least accuracy that the model asks of `a`: any is 0, and then f32, f16, bf16 and int8.
  constexpr int64_t bf16_level = 3;
  const ops::BlockProduct op{MatMul{.transpose_b = true}, bits, block_of(call),
                             call.integer("accuracy_level", 0) >= bf16_level};
  return {
      call[0]
          .widened()
          .apply(op, {call[1].reshape({columns, -1}), call[5].widened(), {}, scales, zero_points})
          .cast(call[0].type())};
}

// Only what is gathered is unpacked and dequantized, wherever that can be done first.
Terms gather_block_quantized(Call& call) {
  const std::optional<ops::Nibbles> nibbles = call.nibbles(0);
  const int bits = nibbles ? 4 : bits_of(call);
  const int64_t block = block_of(call, 128);
  const Term scales = call[2].cast(DataType::f32);
  const int rank = scales.rank();
  const int along = resolve_axis(call.axis("gather_axis", 0), rank);
  const int blocked = resolve_axis(call.axis("quantize_axis", 1), rank);
  const bool goes_first = along != blocked && along != rank - 1;
  const auto taken = [&](const Term& all) {
    return goes_first ? all.apply(Gather{along}, {call[1]}) : all;
  };
  const auto integers = [&](size_t input) {
    const std::optional<ops::Nibbles> own = call.nibbles(input);
    if (!own) {
      expect(call[input].type() == DataType::u8, "data", "4 bits or u8", call[input].example());
      return bits == 4 ? ops::unpack_nibbles(taken(call[input]), false) : taken(call[input]);
    }
    if (own->shape.empty() || own->shape.back() % 2 != 0) return taken(call.integers_of(input));
    Shape rows = own->shape;
    rows[rows.size() - 1] /= 2;
    return ops::unpack_nibbles(taken(call[input].reshape(rows)), own->is_signed);
  };
  const Term zero_points = call[3].present()
                               ? integers(3).slice(-1, 0, scales.size(-1)).cast(DataType::f32)
                           : nibbles ? Term()
                                     : scales.like(1 << (bits - 1));
  const int shift = goes_first && blocked > along ? call[1].rank() - 1 : 0;
  const Term real =
      ops::dequantize_blocks(call, integers(0), taken(scales), zero_points, blocked + shift, block);
  return {(goes_first ? real : real.apply(Gather{along}, {call[1]})).cast(call[2].type())};
}

}  // namespace

Converters block_weights_converters() {
  return {{"com.microsoft.GatherBlockQuantized", gather_block_quantized,
           "bits block_size gather_axis quantize_axis", true},
          {"com.microsoft.MatMulNBits", matmul_n_bits, "K N accuracy_level bits block_size"}};
}

}  // namespace foveal::onnx
