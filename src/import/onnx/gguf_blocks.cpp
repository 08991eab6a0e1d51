// DequantizePacked: weights in the blocks of GGUF files. The formats that look up points of a
// lattice, IQ1 to IQ3, are left out.

#include <cmath>

#include "foveal/ops/movement.hpp"
#include "import/onnx/call.hpp"
#include "import/onnx/tensors.hpp"

namespace foveal::onnx {

namespace {

// The bytes of all blocks, a row for each. Offsets and lengths count bytes, and results are f32.
class GgufBlocks {
 public:
  GgufBlocks(Call& call, const Term& rows) : call_(call), rows_(rows) {}

  Term bytes(int offset, int length, DataType type = DataType::u8) const {
    return stored(offset, length).cast(type).cast(DataType::f32);
  }
  Term real(int offset, DataType type = DataType::f16) const {
    const DataType word = size_of(type) == 2 ? DataType::u16 : DataType::u32;
    Term bits = stored(offset, 1).cast(word);
    for (int i = 1; i < size_of(type); ++i) {
      bits = bits + stored(offset + i, 1).cast(word) * std::ldexp(1, 8 * i);
    }
    return bits.apply(BitCast{type}).cast(DataType::f32);
  }
  // Each run of `run` bytes gives all its lowest `bits` first, then the next, and so on.
  Term fields(int offset, int length, int bits, int run) const {
    const Term shifts = (ops::positions(call_, 8 / bits, DataType::u8) * bits).unsqueeze(1);
    return stored(offset, length)
        .reshape({count(), length / run, 1, run})
        .apply(BinaryKind::shift_right, shifts)
        .apply(BinaryKind::bitwise_and, shifts.like((1 << bits) - 1))
        .reshape({count(), length * 8 / bits})
        .cast(DataType::f32);
  }
  // Each byte is a fraction of 256, whose first `digits` places in base 3 are given likewise.
  Term trits(int offset, int length, int digits) const {
    std::vector<uint8_t> powers = {1};
    while (std::ssize(powers) < digits) powers.push_back(powers.back() * 3);
    const Term shifted =
        stored(offset, length).unsqueeze(1) * call_.term(Tensor::from(powers, {digits, 1}));
    return (shifted.cast(DataType::f32) * (3.0 / 256))
        .apply(UnaryKind::floor)
        .reshape({count(), length * digits});
  }
  Term looked_up(const std::vector<float>& table, const Term& codes) const {
    return call_.term(Tensor::from(table, {std::ssize(table)}))
        .apply(Gather{}, {codes.cast(DataType::i32)});
  }
  // values × scales − offsets, where each scale and offset serves an equal part of the block.
  Term scaled(const Term& values, const Term& scales, const Term& offsets = {}) const {
    const Size parts = scales.size(1);
    const Term products =
        values.reshape({count(), parts, values.size(1) / parts}) * scales.unsqueeze(2);
    return offsets.present() ? products - offsets.unsqueeze(2) : products;
  }

 private:
  Size count() const { return rows_.size(0); }
  Term stored(int offset, int length) const { return rows_.slice(1, offset, offset + length); }

  Call& call_;
  Term rows_;
};

Term five_bits(const GgufBlocks& b, int offset) {
  return b.fields(offset + 4, 16, 4, 16) + b.fields(offset, 4, 1, 1) * 16;
}

// Q4_K and Q5_K have eight scales and eight offsets of 6 bits.
Term with_six_bit_scales(const GgufBlocks& b, const Term& values) {
  const auto six_bits = [&](int which) {
    const int offset = 4 + 4 * which;
    const Term top = b.fields(offset, 4, 2, 4).slice(1, 12, 16);
    const Term low = b.fields(12, 4, 4, 4).slice(1, 4 * which, 4 * which + 4);
    return ops::join_along(1, {b.bytes(offset, 4) - top * 64, low + top * 16});
  };
  return b.scaled(values, b.real(0) * six_bits(0), b.real(2) * six_bits(1));
}

Term nonlinear_nibbles(const GgufBlocks& b, int offset, int length) {
  return b.looked_up({-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113},
                     b.fields(offset, length, 4, 16));
}

// Of E2M1, doubled. Their scales are halved.
Term doubled_floats(const GgufBlocks& b, const Term& codes) {
  return b.looked_up({0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}, codes);
}

Term mxfp4_blocks(const GgufBlocks& b) {
  std::vector<float> scales;
  while (scales.size() < 256) {
    scales.push_back(std::ldexp(1.0f, static_cast<int>(scales.size()) - 128));
  }
  return b.looked_up(scales, b.bytes(0, 1)) * doubled_floats(b, b.fields(1, 16, 4, 16));
}

Term nvfp4_blocks(const GgufBlocks& b) {
  // E4M3 without a sign. The code of its NaN is 0.
  std::vector<float> scales(256);
  for (int code = 0; code < 256; ++code) {
    const int exponent = code / 8 % 16;
    const auto mantissa = static_cast<float>(code % 8 + (exponent > 0 ? 8 : 0));
    scales[code] = code == 127 ? 0 : std::ldexp(mantissa, std::max(exponent, 1) - 11);
  }
  return b.scaled(doubled_floats(b, b.fields(4, 32, 4, 8)), b.looked_up(scales, b.bytes(0, 4)));
}

struct GgufFormat {
  int64_t elements;
  int64_t bytes;
  Term (*decode)(const GgufBlocks&);
};

GgufFormat gguf_format(const Call& call) {
  using In = const GgufBlocks&;
  using enum DataType;
  call.attribute("format");
  return call.choice<GgufFormat>(
      "format",
      {{"gguf:q1_0", {128, 18, [](In b) { return b.real(0) * (b.fields(2, 16, 1, 1) * 2 + -1); }}},
       {"gguf:q2_0", {64, 18, [](In b) { return b.real(0) * (b.fields(2, 16, 2, 1) + -1); }}},
       {"gguf:q4_0", {32, 18, [](In b) { return b.real(0) * (b.fields(2, 16, 4, 16) + -8); }}},
       {"gguf:q4_1", {32, 20, [](In b) { return b.real(0) * b.fields(4, 16, 4, 16) + b.real(2); }}},
       {"gguf:q5_0", {32, 22, [](In b) { return b.real(0) * (five_bits(b, 2) + -16); }}},
       {"gguf:q5_1", {32, 24, [](In b) { return b.real(0) * five_bits(b, 4) + b.real(2); }}},
       {"gguf:q8_0", {32, 34, [](In b) { return b.real(0) * b.bytes(2, 32, i8); }}},
       {"gguf:q8_1", {32, 36, [](In b) { return b.real(0) * b.bytes(4, 32, i8); }}},
       {"gguf:q2_k",
        {256, 84,
         [](In b) {
           const Term both = b.fields(0, 16, 4, 16);
           return b.scaled(b.fields(16, 64, 2, 32), b.real(80) * both.slice(1, 0, 16),
                           b.real(82) * both.slice(1, 16, 32));
         }}},
       {"gguf:q3_k",
        {256, 110,
         [](In b) {
           return b.scaled(
               b.fields(32, 64, 2, 32) + b.fields(0, 32, 1, 32) * 4 + -4,
               b.real(108) * (b.fields(96, 8, 4, 8) + b.fields(104, 4, 2, 4) * 16 + -32));
         }}},
       {"gguf:q4_k",
        {256, 144, [](In b) { return with_six_bit_scales(b, b.fields(16, 128, 4, 32)); }}},
       {"gguf:q5_k",
        {256, 176,
         [](In b) {
           return with_six_bit_scales(b, b.fields(48, 128, 4, 32) + b.fields(16, 32, 1, 32) * 16);
         }}},
       {"gguf:q6_k",
        {256, 210,
         [](In b) {
           return b.scaled(b.fields(0, 128, 4, 64) + b.fields(128, 64, 2, 32) * 16 + -32,
                           b.real(208) * b.bytes(192, 16, i8));
         }}},
       {"gguf:q8_k", {256, 292, [](In b) { return b.real(0, f32) * b.bytes(4, 256, i8); }}},
       {"gguf:iq4_nl", {32, 18, [](In b) { return b.real(0) * nonlinear_nibbles(b, 2, 16); }}},
       {"gguf:iq4_xs",
        {256, 136,
         [](In b) {
           return b.scaled(nonlinear_nibbles(b, 8, 128),
                           b.real(0) * (b.fields(4, 4, 4, 1) + b.fields(2, 2, 2, 1) * 16 + -32));
         }}},
       {"gguf:tq1_0",
        {256, 54,
         [](In b) {
           const Terms parts = {b.trits(0, 32, 5), b.trits(32, 16, 5), b.trits(48, 4, 4)};
           return b.real(52) * (ops::join_along(1, parts) + -1);
         }}},
       {"gguf:tq2_0", {256, 66, [](In b) { return b.real(64) * (b.fields(0, 64, 2, 32) + -1); }}},
       {"gguf:mxfp4", {32, 17, mxfp4_blocks}},
       {"gguf:nvfp4", {64, 36, nvfp4_blocks}}});
}

Terms dequantize_packed(Call& call) {
  constexpr int onnx_f32 = 1;
  const GgufFormat format = gguf_format(call);
  const TensorInfo result(required_data_type(call.integer("output_dtype", onnx_f32)),
                          call.dims("shape"));
  expect(result.rank() > 0 && result.shape.back() % format.elements == 0, "shape",
         fmt::format("rows of whole blocks of {}", format.elements), result.shape);
  const int64_t blocks = result.elements() / format.elements;
  expect(call[0].type() == DataType::u8 && call[0].sizes() == Sizes{blocks * format.bytes}, "x",
         fmt::format("u8[{}]", blocks * format.bytes), call[0].example());
  return {format.decode({call, call[0].reshape({blocks, format.bytes})})
              .reshape(result.shape)
              .cast(result.type)};
}

}  // namespace

Converters gguf_converters() {
  return {{"DequantizePacked", dequantize_packed, "format output_dtype shape"}};
}

}  // namespace foveal::onnx
