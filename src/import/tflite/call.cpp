#include "import/tflite/call.hpp"

#include "core/fork.hpp"
#include "foveal/ops/quantized.hpp"
#include "graph/folding.hpp"

namespace foveal::tflite {

Terms Call::all_inputs() {
  Terms terms;
  while (terms.size() < inputs_.size()) terms.push_back((*this)[terms.size()]);
  return terms;
}

Tensor Call::contents(size_t index) {
  if (!stored(index).present()) invalid("input {} is missing", index);
  return tracer_.pinned(inputs_[index]);
}

Sizes Call::sizes_in(size_t index) {
  if (!stored(index).present()) invalid("input {} is missing", index);
  return tracer_.integers(inputs_[index]);
}

Size Call::size_in(size_t index) {
  const Sizes values = sizes_in(index);
  expect(values.size() == 1, "a scalar input", "one value", values.size());
  return values[0];
}

long double Call::scalar(size_t index) { return graph::exact_value(contents(index)); }

std::vector<int64_t> Call::integers(size_t index) {
  // Sums of two then cannot overflow.
  constexpr int64_t limit = int64_t{1} << 62;
  std::vector<int64_t> values =
      graph::evaluate(Cast{DataType::i64}, {contents(index)})[0].to_vector<int64_t>();
  for (int64_t& value : values) value = std::clamp(value, -limit, limit);
  return values;
}

int Call::axis(size_t index) {
  const std::vector<int64_t> values = integers(index);
  expect(values.size() == 1 && std::abs(values[0]) <= max_rank, "axis", "one axis", join(values));
  return static_cast<int>(values[0]);
}

double Call::option(std::string_view name, std::optional<double> fallback) const {
  const auto found = settings_.options.find(name);
  if (found != settings_.options.end()) return found->second;
  if (!fallback) invalid("the option {} is missing", name);
  return *fallback;
}

Activation Call::activation() const {
  enum { none, relu, relu_n1_to_1, relu6, tanh, sign_bit };
  switch (const int kind = integer(fused_activation.name)) {
    case none: return {};
    case relu: return {UnaryKind::relu};
    case relu_n1_to_1: return {UnaryKind::clip, -1, 1};
    case relu6: return {UnaryKind::clip, 0, 6};
    case tanh: return {UnaryKind::tanh};
    case sign_bit: unsupported("the fused activation SIGN_BIT is not supported");
    default: unsupported("the fused activation number {} is not supported", kind);
  }
}

Term Call::activated(const Term& x) const {
  return activation().kind == UnaryKind::identity ? x : x.apply(activation());
}

void Call::reinterpret(size_t index, const Quantization& quantization) {
  if (stored(index).quantization() == quantization) return;
  inputs_[index] = stored(index).apply(Reinterpret{quantization}).value();
}

void Call::make_signed(size_t index) {
  inputs_[index] = stored(index).apply(Reinterpret{}).cast(DataType::i8).value();
}

void Call::make_symmetric(size_t index) {
  const Quantization given =
      stored(index).present() ? stored(index).quantization() : Quantization();
  if (given.empty()) return;
  if (stored(index).type() == DataType::u8) make_signed(index);
  reinterpret(index, given.is_per_channel()
                         ? Quantization::per_channel(given.axis(), given.scales())
                         : Quantization(given.scale(), 0));
}

void Call::reinterpret_as_result(Copies copied) {
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const bool is_copied = copied == Copies::all || (copied == Copies::first && i == 0) ||
                           (copied == Copies::second && i == 1);
    if (is_copied && stored(i).present() && stored(i).type() == output(0).type) {
      reinterpret(i, output(0).quantization);
    }
  }
}

std::vector<Value> Call::finish(const Terms& results) const {
  expect(results.size() >= output_count(), "number of outputs", results.size(), output_count());
  std::vector<Value> values;
  for (const Port& port : settings_.outputs) {
    Term result = results[values.size()];
    // Casts quantize to 16 bits at most.
    if (port.type == DataType::i32 && !port.quantization.empty() && is_float(result.type())) {
      const Term steps = (result / port.quantization.scale()).apply(UnaryKind::round);
      result = (steps + port.quantization.zero_point())
                   .cast(port.type)
                   .apply(Reinterpret{port.quantization});
    }
    const bool as_declared =
        result.type() == port.type && result.quantization() == port.quantization;
    values.push_back(
        (as_declared ? result : result.apply(Cast{port.type, port.quantization})).value());
  }
  return values;
}

const Converter* find_converter(std::string_view name) {
  const Converters& all = computed_once([] { return all_families(); });
  const auto found = std::find_if(
      all.begin(), all.end(), [&](const Converter& converter) { return converter.name == name; });
  return found == all.end() ? nullptr : &*found;
}

std::vector<Value> expand(const Converter& converter, const Settings& settings,
                          graph::Tracer& tracer, const std::vector<Value>& inputs) {
  const auto convert = [&](const std::vector<Value>& given) {
    Call call(settings, tracer, given);
    call.reinterpret_as_result(converter.copies);
    return call.finish(converter.convert(call));
  };
  const std::vector<bool>& is_complex = settings.complex_inputs;
  if (converter.trait == Trait::complex ||
      std::count(is_complex.begin(), is_complex.end(), true) == 0) {
    return convert(inputs);
  }
  if (converter.trait != Trait::linear && converter.copies == Copies::none) {
    unsupported("{} of complex numbers is not supported", converter.name);
  }
  graph::Builder builder(tracer.ir());
  const auto convert_part = [&](int part) {
    std::vector<Value> parts = inputs;
    for (size_t i = 0; i < is_complex.size(); ++i) {
      if (is_complex[i]) parts[i] = complex_part(Term(builder, inputs[i]), part).value();
    }
    return convert(parts);
  };
  std::vector<Value> results = convert_part(0);
  if (!settings.gives_complex) return results;
  const std::vector<Value> imaginary = convert_part(1);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = complex_of({builder, results[i]}, {builder, imaginary[i]}).value();
  }
  return results;
}

}  // namespace foveal::tflite
