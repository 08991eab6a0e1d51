#include "import/onnx/call.hpp"

#include "core/elements.hpp"
#include "core/fork.hpp"
#include "graph/folding.hpp"

namespace foveal::onnx {

Call::Call(const NodeSettings& node, graph::Tracer& tracer, const std::vector<Value>& inputs)
    : Builder(tracer.ir()),
      Attributes(node),
      tracer_(tracer),
      inputs_(ops::terms_of(*this, inputs)) {}

const Converter* find_converter(std::string_view name) {
  const auto& all = computed_once([] {
    std::map<std::string_view, Converter> by_name;
    for (const Converter& converter : all_families()) by_name.emplace(converter.name, converter);
    return by_name;
  });
  return all.contains(name) ? &all.at(name) : nullptr;
}

Terms Call::convert_as(std::string_view op_type, const Terms& inputs) {
  Call other(settings(), tracer_, ops::values_of(inputs));
  return ops::terms_of(*this, ops::values_of(find_converter(op_type)->convert(other)));
}

Terms Call::convert_widened(Terms (*convert)(Call&)) {
  const DataType type = (*this)[0].type();
  for (Term& input : inputs_) input = input.widened();
  Terms results = convert(*this);
  for (Term& result : results) {
    if (is_float(type) && is_float(result.type())) result = result.cast(type);
  }
  return results;
}

std::optional<ops::Nibbles> Call::nibbles(size_t index) const {
  const auto& all = settings().nibbles;
  return all.contains(index) ? std::optional(all.at(index)) : std::nullopt;
}

Term Call::integers_of(size_t index) const {
  const std::optional<ops::Nibbles> packed = nibbles(index);
  return packed ? ops::unpack_nibbles((*this)[index], *packed) : (*this)[index];
}

bool Call::is_constant(size_t index) const {
  return (*this)[index].present() && constant_of((*this)[index].value()).present();
}

std::optional<double> Call::known_scalar(size_t index) const {
  const Tensor constant = (*this)[index].present() ? constant_of((*this)[index].value()) : Tensor();
  if (!constant.present() || constant.elements() != 1) return std::nullopt;
  return read_real(constant.info(), constant.raw_data());
}

template <class T>
std::vector<T> Call::contents(size_t index) const {
  if (!(*this)[index].present()) return {};
  const Tensor values = tracer_.pinned((*this)[index].value());
  return (values.type() == data_type_of<T> ? values
                                           : graph::evaluate(Cast{data_type_of<T>}, {values})[0])
      .template to_vector<T>();
}

std::vector<int64_t> Call::integers(size_t index) const { return contents<int64_t>(index); }
std::vector<double> Call::reals(size_t index) const { return contents<double>(index); }

Sizes Call::sizes_in(size_t index) const {
  return (*this)[index].present() ? tracer_.integers((*this)[index].value()) : Sizes();
}

Sizes Call::reals_in(size_t index) const {
  return (*this)[index].present() ? tracer_.reals((*this)[index].value()) : Sizes();
}

Sizes Call::sizes_in(std::string_view name, size_t index) const {
  if (!has(name)) return sizes_in(index);
  const std::vector<int64_t> listed = integers(name);
  return {listed.begin(), listed.end()};
}

long double Call::scalar(size_t index) const {
  expect((*this)[index].present(), fmt::format("input {}", index), "one value", "none");
  return graph::exact_value(tracer_.pinned((*this)[index].value()));
}

const Attribute& Attributes::attribute(std::string_view name) const {
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) invalid("the attribute {} is missing", name);
  return found->second;
}

template <class Values>
const Values& Attributes::values_of(std::string_view name, Values Attribute::*kind) const {
  const Attribute& given = attribute(name);
  if ((given.*kind).empty() && !(given.floats.empty() && given.integers.empty() &&
                                 given.text.empty() && !given.tensor.present())) {
    invalid("the attribute {} has the wrong type", name);
  }
  return given.*kind;
}

// A writer may leave out a number that is 0.

int64_t Attributes::integer(std::string_view name, std::optional<int64_t> fallback) const {
  if (fallback && !has(name)) return *fallback;
  const std::vector<int64_t>& values = values_of(name, &Attribute::integers);
  return values.empty() ? 0 : values[0];
}

float Attributes::real(std::string_view name, float fallback) const {
  if (!has(name)) return fallback;
  const std::vector<float>& values = values_of(name, &Attribute::floats);
  return values.empty() ? 0 : values[0];
}

int Attributes::axis(std::string_view name, std::optional<int64_t> fallback) const {
  const int64_t value = integer(name, fallback);
  expect(value >= -max_rank && value <= max_rank, name, "an axis", value);
  return static_cast<int>(value);
}

std::string_view Attributes::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? std::string_view(values_of(name, &Attribute::text)) : fallback;
}

std::vector<int64_t> Attributes::integers(std::string_view name) const {
  return has(name) ? values_of(name, &Attribute::integers) : std::vector<int64_t>();
}

}  // namespace foveal::onnx
