#include "ops/term.hpp"

#include <cstring>

#include "core/arithmetic.hpp"
#include "core/elements.hpp"
#include "core/strides.hpp"
#include "foveal/ops/movement.hpp"
#include "foveal/ops/rearrangement.hpp"

namespace foveal::ops {

TensorInfo Term::info() const {
  if (!present()) invalid("a required input is missing");
  return composer_->info(value_);
}

int64_t Term::size(int64_t axis) const { return shape()[resolve_axis(axis, rank())]; }

Terms Term::apply_all(const Op& op, const Terms& others) const {
  if (!present()) invalid("a required input is missing");
  std::vector<Value> inputs = values_of(others);
  inputs.insert(inputs.begin(), value_);
  return terms_of(*composer_, composer_->add(op, inputs));
}

Term Term::like(double number) const {
  const Tensor scalar = scalar_like(info(), number);
  return {*composer_, scalar};
}

Term Term::cast(DataType type) const { return info().type == type ? *this : apply(Cast{type}); }
Term Term::widened() const {
  return present() && is_float(type()) && size_of(type()) == 2 ? cast(DataType::f32) : *this;
}
Term Term::reshape(const Shape& shape) const {
  return info().shape == shape ? *this : apply(Reshape{shape});
}
Term Term::broadcast(const Shape& shape) const {
  return info().shape == shape ? *this : apply(Broadcast{shape});
}
Term Term::transpose(const Dims& order) const {
  return order == identity_order(rank()) ? *this : apply(Transpose{order});
}

Term Term::slice(int64_t axis, int64_t begin, int64_t end, int64_t step) const {
  return begin == 0 && end >= size(axis) && step == 1
             ? *this
             : apply(Slice{{begin}, {end}, {axis}, {step}});
}

Term Term::unsqueeze(int64_t axis) const {
  Shape longer = shape();
  longer.insert(resolve_axis(axis, rank() + 1), 1);
  return reshape(longer);
}

Term Term::squeeze(int64_t axis) const {
  if (size(axis) != 1) invalid("cannot remove axis {} of {}, whose size is not 1", axis, info());
  Shape shorter = shape();
  shorter.erase(resolve_axis(axis, rank()));
  return reshape(shorter);
}

Term join_along(int64_t axis, const Terms& parts) {
  expect(!parts.empty(), "parts", "at least one", "none");
  return parts[0].apply(Concat{resolve_axis(axis, parts[0].rank())},
                        {parts.begin() + 1, parts.end()});
}

Term positions(Composer& composer, int64_t count, DataType type) {
  return {composer, composer.add(Range{0, static_cast<double>(count), 1, type}, {})[0]};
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
