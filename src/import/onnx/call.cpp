#include "import/onnx/call.hpp"

#include "core/backend.hpp"
#include "core/elements.hpp"
#include "core/fork.hpp"
#include "graph/folding.hpp"

namespace foveal::onnx {

Call::Call(const NodeSettings& node, graph::Tracer& tracer, const std::vector<Value>& inputs)
    : GraphComposer(tracer.graph()),
      node_(node),
      tracer_(tracer),
      inputs_(ops::terms_of(*this, inputs)) {}

Converter find_converter(std::string_view name) {
  const auto& all = computed_once([] {
    const Converters list =
        concatenated({attention_converters(), contraction_converters(), elementwise_converters(),
                      indexing_converters(), normalization_converters(), quantization_converters(),
                      recurrent_converters(), reduction_converters(), selection_converters(),
                      resampling_converters(), shape_converters(), window_converters()});
    return std::map(list.begin(), list.end());
  });
  return all.contains(name) ? all.at(name) : nullptr;
}

Terms Call::convert_as(std::string_view op_type, const Terms& inputs) {
  Call other(node_, tracer_, ops::values_of(inputs));
  return ops::terms_of(*this, ops::values_of(find_converter(op_type)(other)));
}

bool Call::is_constant(size_t index) const {
  return (*this)[index].present() && tracer_.graph().constant_of((*this)[index].value()).present();
}

std::optional<double> Call::known_scalar(size_t index) const {
  const Tensor constant =
      (*this)[index].present() ? tracer_.graph().constant_of((*this)[index].value()) : Tensor();
  if (!constant.present() || constant.elements() != 1) return std::nullopt;
  return read_real(constant.info(), constant.raw_data());
}

template <class T>
std::vector<T> Call::contents(size_t index) const {
  if (!(*this)[index].present()) return {};
  const Tensor values = tracer_.contents((*this)[index].value());
  return (values.type() == data_type_of<T> ? values
                                           : graph::evaluate(Cast{data_type_of<T>}, {values})[0])
      .template to_vector<T>();
}

std::vector<int64_t> Call::integers(size_t index) const { return contents<int64_t>(index); }
std::vector<double> Call::reals(size_t index) const { return contents<double>(index); }

double Call::real(size_t index) const {
  const std::vector<double> values = reals(index);
  if (values.size() != 1) invalid("input {}: expected one value, got {}", index, values.size());
  return values[0];
}

const Attribute& Call::attribute(std::string_view name) const {
  const auto found = node_.attributes.find(name);
  if (found == node_.attributes.end()) invalid("the attribute {} is missing", name);
  return found->second;
}

// A writer may leave out a number that is 0.

int64_t Call::integer(std::string_view name, std::optional<int64_t> fallback) const {
  if (fallback && !has(name)) return *fallback;
  return attribute(name).integers.empty() ? 0 : attribute(name).integers[0];
}

float Call::real(std::string_view name, float fallback) const {
  if (!has(name)) return fallback;
  return attribute(name).floats.empty() ? 0 : attribute(name).floats[0];
}

int Call::axis(std::string_view name, std::optional<int64_t> fallback) const {
  const int64_t value = integer(name, fallback);
  expect(value >= -max_rank && value <= max_rank, name, "an axis", value);
  return static_cast<int>(value);
}

std::string_view Call::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? std::string_view(attribute(name).text) : fallback;
}

std::vector<int64_t> Call::integers(std::string_view name) const {
  return has(name) ? attribute(name).integers : std::vector<int64_t>();
}

}  // namespace foveal::onnx
