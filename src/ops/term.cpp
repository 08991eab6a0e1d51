#include "ops/term.hpp"

#include <cmath>
#include <cstring>

#include "core/arithmetic.hpp"
#include "core/elements.hpp"
#include "core/strides.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "ops/definition.hpp"

namespace foveal::ops {

Value Composer::literal(const Sizes& numbers) {
  return constant(Tensor::from(numbers.example(), {numbers.rank()}));
}

TensorInfo Term::example() const {
  if (!present()) invalid("a required input is missing");
  return composer_->example(value_);
}

Sizes Term::sizes() const {
  if (!present()) invalid("a required input is missing");
  return composer_->sizes(value_);
}

Size Term::size(int64_t axis) const {
  const Sizes all = sizes();
  return all[resolve_axis(axis, all.rank())];
}

TensorInfo Term::pinned_info() const {
  pinned_shape();
  return example();
}

Terms Term::apply_all(const Op& op, const Terms& others, const Sizes& options) const {
  if (!present()) invalid("a required input is missing");
  std::vector<Value> inputs = values_of(others);
  inputs.insert(inputs.begin(), value_);
  return terms_of(*composer_, composer_->add(with_sizes(op, options.example()), inputs,
                                             options.is_known() ? Sizes() : options));
}

Term Term::like(double number) const {
  const Tensor scalar = scalar_like(example(), number);
  return {*composer_, scalar};
}

Term Term::like(Size number) const {
  if (number.known()) return {*composer_, scalar_like(example(), number.example())};
  return Term(*composer_, composer_->literal({number})).reshape({}).cast(type());
}

Term Term::cast(DataType type) const { return example().type == type ? *this : apply(Cast{type}); }
Term Term::widened() const {
  return present() && is_float(type()) && size_of(type()) == 2 ? cast(DataType::f32) : *this;
}
Term Term::reshape(const Sizes& shape) const {
  return sizes().is(shape) ? *this : apply(Reshape{Shape::filled(shape.rank(), 0)}, {}, shape);
}
Term Term::broadcast(const Sizes& shape) const {
  return sizes().is(shape) ? *this : apply(Broadcast{Shape::filled(shape.rank(), 0)}, {}, shape);
}
Term Term::transpose(const Dims& order) const {
  return order == identity_order(rank()) ? *this : apply(Transpose{order});
}

Term Term::slice(int64_t axis, Size begin, Size end, int64_t step) const {
  return begin.is(0) && step == 1 && end >= size(axis)
             ? *this
             : apply(Slice{{0}, {0}, {axis}, {step}}, {}, {begin, end});
}

Term Term::pad(const Sizes& amounts, PadMode mode, long double value) const {
  if (amounts.is(Sizes(2 * size_t(rank())))) return *this;
  return apply(Pad{Padding(amounts.size() / 2), mode, value}, {}, amounts);
}

Term Term::tile(const Sizes& repeats) const {
  if (repeats.rank() != rank()) {
    invalid("repeats: expected one for each axis of {}, got {}", example(), repeats);
  }
  // One axis at a time, innermost first, which needs no more than three axes.
  Term x = *this;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    expect(repeats[axis] >= 0, "repeats", "no negative number", repeats);
    if (repeats[axis].is(1)) continue;
    Sizes shape = x.sizes();
    const Size outer = shape.slice(0, axis).product();
    const Size inner = shape.slice(axis, shape.rank()).product();
    shape[axis] = shape[axis] * repeats[axis];
    x = x.reshape({outer, 1, inner}).broadcast({outer, repeats[axis], inner}).reshape(shape);
  }
  return x;
}

Terms Term::split(int64_t axis, const Sizes& lengths) const {
  Terms parts;
  Size next = 0;
  for (const Size length : lengths) {
    expect(length >= 0, "sizes", "no negative size", length);
    parts.push_back(slice(axis, next, next + length));
    next = next + length;
  }
  if (next != size(axis)) invalid("sizes: expected a total of {}, got {}", size(axis), next);
  return parts;
}

Term Term::unsqueeze(int64_t axis) const {
  return reshape(sizes().with(resolve_axis(axis, rank() + 1), 1));
}

Term Term::squeeze(int64_t axis) const {
  if (size(axis) != 1) invalid("cannot remove axis {} of {}, whose size is not 1", axis, example());
  return reshape(sizes().without(resolve_axis(axis, rank())));
}

Term join_along(int64_t axis, const Terms& parts) {
  expect(!parts.empty(), "parts", "at least one", "none");
  return parts[0].apply(Concat{resolve_axis(axis, parts[0].rank())},
                        {parts.begin() + 1, parts.end()});
}

Term positions(Composer& composer, Size count, DataType type) {
  if (count.known()) {
    return {composer,
            composer.add(Range{0, static_cast<double>(count.example()), 1, type}, {}, {})[0]};
  }
  return Term(composer, Tensor::scalar<int64_t>(1))
      .broadcast({count})
      .apply(CumulativeSum{.exclusive = true})
      .cast(type);
}

Term range_of(Composer& composer, const Term& start, const Term& step, const Sizes& numbers) {
  expect(numbers.size() == 3, "start, end and step", "one value each", numbers.size());
  Size count;
  if (is_float(start.type())) {
    count = Size::computed("range", numbers, [](std::span<const int64_t> bits) {
      const double steps = std::ceil((real_of(bits[1]) - real_of(bits[0])) / real_of(bits[2]));
      expect(std::abs(steps) < 0x1p48, "step", "one that reaches the end", real_of(bits[2]));
      return std::max<int64_t>(static_cast<int64_t>(steps), 0);
    });
  } else {
    const Size stride = numbers[2].pinned();
    expect(stride != 0, "step", "one that reaches the end", stride);
    const Size sign = stride > 0 ? 1 : -1;
    const Size length = (numbers[1] - numbers[0]) * sign;
    count = length > 0 ? (length - 1) / (stride * sign) + 1 : 0;
  }
  const Term first = start.reshape({}).widened();
  const Term steps = positions(composer, count, first.type());
  const bool is_plain = !is_float(start.type()) && numbers[0].is(0) && numbers[2].is(1);
  return is_plain ? steps : (steps * step.reshape({}).widened() + first).cast(start.type());
}

std::vector<Value> values_of(const Terms& terms) {
  std::vector<Value> values;
  for (const Term& term : terms) values.push_back(term.value());
  return values;
}

Terms terms_of(Composer& composer, const std::vector<Value>& values) {
  Terms terms;
  for (const Value value : values) terms.emplace_back(composer, value);
  return terms;
}

Dims axis_range(int first, int last) { return identity_order(last).slice(first, last); }

Tensor scalar_like(const TensorInfo& info, long double number) {
  Tensor scalar({info.type, {}, info.quantization});
  const uint64_t bytes = encode_real(info, number);
  std::memcpy(scalar.raw_data(), &bytes, size_of(info.type));
  return scalar;
}

}  // namespace foveal::ops
