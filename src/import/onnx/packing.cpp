// Pack and Unpack: groups of digits as numbers of a few bits each, which follow each other through
// words of 8 or 32 bits.

#include <bit>

#include "foveal/ops/movement.hpp"
#include "import/onnx/composites.hpp"
#include "import/onnx/tensors.hpp"

namespace foveal::onnx {

namespace {

// For `count` digits along the last axis.
class BitStream {
 public:
  BitStream(Call& call, DataType word_type, Size count)
      : call_(call), word_bits_(8 * size_of(word_type)) {
    expect(word_type == DataType::u8 || word_type == DataType::u32, "words", "u8 or u32",
           word_type);
    const bool by_bits = call.has("bits");
    if (call.has("radix") == by_bits || call.has("group_size") == by_bits) {
      invalid("expected either bits, or radix and group_size");
    }
    const int64_t bits = call.integer("bits", 1);
    expect(bits >= 1 && bits <= 8, "bits", "1 to 8", bits);
    radix_ = call.integer("radix", int64_t{1} << bits);
    const int64_t digits = call.integer("group_size", 1);
    expect(radix_ >= 2 && radix_ <= 256, "radix", "2 to 256", radix_);
    int64_t limit = 1;
    while (std::ssize(weights_) < digits && limit <= INT64_MAX / radix_) {
      weights_.push_back(std::exchange(limit, limit * radix_));
    }
    expect(digits >= 1 && std::ssize(weights_) == digits, "group_size", "groups below 2^63",
           digits);
    width_ = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(limit - 1)));
    type_ = width_ < 32 ? DataType::u32 : DataType::u64;
    groups_ = (count + digits - 1) / digits;
  }

  Size words() const { return (groups_ * width_ + word_bits_ - 1) / word_bits_; }

  Term pack(const Term& digits) const {
    const Sizes rows = digits.sizes().without(digits.rank() - 1);
    const Size group = std::ssize(weights_);
    const Term numbers =
        (lengthened(digits, groups_ * group).cast(type_).reshape({rows.product(), groups_, group}) *
         weights())
            .apply(Reduce{ReduceKind::sum, {2}})
            .cast(type_);
    Term all = numbers.like(0).broadcast({rows.product(), words() + reach()});
    for (int64_t i = 0; i < reach(); ++i) {
      const Term piece =
          numbers.apply(i == 0 ? BinaryKind::shift_left : BinaryKind::shift_right, shift(i));
      all = all.apply(Scatter{1, ScatterKind::add}, {word(i), low_bits(piece, word_bits_)});
    }
    return all.slice(1, 0, words()).reshape(rows.with(rows.rank(), words()));
  }

  Term unpack(const Term& given, Size count) const {
    expect(given.size(-1) == words(), "x", fmt::format("{} words", words()), given.size(-1));
    const Sizes rows = given.sizes().without(given.rank() - 1);
    const Term all = lengthened(given.reshape({rows.product(), words()}), words() + reach());
    Term numbers;
    for (int64_t i = 0; i < reach(); ++i) {
      const Term piece =
          all.apply(Gather{1}, {word(i)})
              .cast(type_)
              .apply(i == 0 ? BinaryKind::shift_right : BinaryKind::shift_left, shift(i));
      numbers = i == 0 ? piece : numbers.apply(BinaryKind::bitwise_or, piece);
    }
    return (low_bits(numbers, width_).unsqueeze(2) / weights())
        .apply(BinaryKind::remainder, numbers.like(Size(radix_)))
        .reshape(rows.with(rows.rank(), groups_ * std::ssize(weights_)))
        .slice(-1, 0, count);
  }

 private:
  static Term lengthened(const Term& x, Size length) {
    Sizes amounts(2 * size_t(x.rank()));
    amounts.back() = length - x.size(-1);
    return x.pad(amounts);
  }
  static Term low_bits(const Term& x, int64_t bits) {
    return x.apply(BinaryKind::bitwise_and,
                   x.like(Size(static_cast<int64_t>((uint64_t{1} << bits) - 1))));
  }

  Term weights() const {
    return call_.term(Tensor::from(weights_, {std::ssize(weights_)})).cast(type_);
  }
  // The most words that a number touches.
  int64_t reach() const {
    return word_bits_ % width_ == 0 ? 1 : ceil_div(width_ - 1, word_bits_) + 1;
  }
  Term first_bit() const { return ops::positions(call_, groups_) * static_cast<double>(width_); }
  // For each number: the i-th word that it touches, and how far that word's bit 0 is from its own.
  Term word(int64_t i) const {
    return first_bit() / static_cast<double>(word_bits_) + static_cast<double>(i);
  }
  Term shift(int64_t i) const {
    return (word(i) * static_cast<double>(word_bits_) - first_bit())
        .apply(UnaryKind::abs)
        .cast(type_);
  }

  Call& call_;
  int64_t word_bits_;
  int64_t radix_ = 0;
  // Of each digit of a group.
  std::vector<int64_t> weights_;
  int64_t width_ = 0;
  DataType type_ = DataType::none;
  Size groups_;
};

// It is its own inverse.
Dims packed_axis_last(const Call& call) {
  const int rank = call[0].rank();
  Dims order = ops::axis_range(0, rank);
  const int axis = resolve_axis(call.axis("axis", -1), rank);
  std::swap(order[axis], order[rank - 1]);
  return order;
}

Terms pack_digits(Call& call) {
  constexpr int onnx_u8 = 2;
  expect(call[0].type() == DataType::u8, "x", "u8", call[0].example());
  const DataType type = required_data_type(call.integer("output_type", onnx_u8));
  const Dims order = packed_axis_last(call);
  const Term digits = call[0].transpose(order);
  return {BitStream(call, type, digits.size(-1)).pack(digits).cast(type).transpose(order)};
}

Terms unpack_digits(Call& call) {
  const Sizes count = call.sizes_in(1);
  expect(count.size() == 1 && count[0] >= 0, "count", "one number from 0 on", count);
  const Dims order = packed_axis_last(call);
  return {BitStream(call, call[0].type(), count[0])
              .unpack(call[0].transpose(order), count[0])
              .cast(DataType::u8)
              .transpose(order)};
}

}  // namespace

Converters packing_converters() {
  return {{"Pack", pack_digits, "axis bits group_size output_type radix"},
          {"Unpack", unpack_digits, "axis bits group_size radix"}};
}

}  // namespace foveal::onnx
