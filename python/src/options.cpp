#include "options.hpp"

#include <cmath>

namespace foveal::python {

namespace {

template <class T>
std::string annotation_for(const T& /*option*/) {
  return Option<T>::annotation();
}
template <class T>
void read_into(nb::handle value, T& option) {
  option = Option<T>::read(value);
}
template <class T>
std::string source_for(const T& option) {
  return Option<T>::show(option);
}

std::string annotation_for(const WordOption& option) {
  std::string list;
  for (const std::string_view word : option.words) {
    list += (list.empty() ? "'" : ", '") + std::string(word) + "'";
  }
  return "Literal[" + list + (option.is_optional ? "] | None" : "]");
}

void read_into(nb::handle value, WordOption& option) {
  if (option.is_optional && value.is_none()) return option.index.reset();
  const auto found =
      std::find(option.words.begin(), option.words.end(), nb::cast<std::string_view>(value));
  if (found == option.words.end()) throw nb::cast_error();
  option.index = static_cast<int>(found - option.words.begin());
}

std::string source_for(const WordOption& option) {
  return option.index ? "'" + std::string(option.words[*option.index]) + "'" : "None";
}

}  // namespace

std::string annotation_of(OptionPointer option) {
  return std::visit([](const auto* value) { return annotation_for(*value); }, option);
}

void read_option(std::string_view name, nb::handle value, OptionPointer option) {
  try {
    std::visit([&](auto* target) { read_into(value, *target); }, option);
  } catch (const std::exception&) {
    refuse(std::string(name) + ": expected " + annotation_of(option) + ", got " +
           nb::repr(value).c_str());
  }
}

std::string source_of(OptionPointer option) {
  return std::visit([](const auto* value) { return source_for(*value); }, option);
}

vision::Grid Option<vision::Grid>::read(nb::handle value) {
  if (value.is_none()) return {};
  const nb::object array =
      nb::module_::import_("numpy").attr("array")(value, "float64", "ndmin"_a = 2);
  const auto [height, width] = nb::cast<std::pair<int64_t, int64_t>>(array.attr("shape"));
  if (height * width == 0) throw nb::cast_error();
  return {{height, width}, nb::cast<std::vector<double>>(array.attr("ravel")().attr("tolist")())};
}

DataType Option<DataType>::read(nb::handle value) {
  if (value.is_none()) return DataType::none;
  if (nb::isinstance<nb::str>(value) && nb::cast<std::string_view>(value) == "bfloat16") {
    return DataType::bf16;
  }
  return data_type_named(
      nb::cast<std::string>(nb::module_::import_("numpy").attr("dtype")(value).attr("name")));
}

Unary usual_unary(UnaryKind kind) {
  switch (kind) {
    case UnaryKind::clip: return {kind, -HUGE_VALF, HUGE_VALF};
    case UnaryKind::leaky_relu: return {kind, 0.01f};
    case UnaryKind::hard_sigmoid: return {kind, 1.0f / 6, 0.5f};
    case UnaryKind::elu:
    case UnaryKind::thresholded_relu:
    case UnaryKind::linear: return {kind, 1};
    default: return {kind};
  }
}

Activation Option<Activation>::read(nb::handle value) {
  if (value.is_none()) return {};
  const auto parts =
      nb::isinstance<nb::str>(value) ? nb::make_tuple(value) : nb::cast<nb::tuple>(value);
  for (int i = 0; i <= static_cast<int>(UnaryKind::log1p) && !parts.empty() && parts.size() <= 3;
       ++i) {
    Activation activation = usual_unary(static_cast<UnaryKind>(i));
    if (to_string(activation.kind) != nb::cast<std::string_view>(parts[0])) continue;
    if (parts.size() > 1) activation.alpha = nb::cast<float>(parts[1]);
    if (parts.size() > 2) activation.beta = nb::cast<float>(parts[2]);
    return activation;
  }
  throw nb::cast_error();
}

}  // namespace foveal::python
