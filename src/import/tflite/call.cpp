#include "import/tflite/call.hpp"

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

Term Call::activated(const Term& x) const {
  enum { none, relu, relu_n1_to_1, relu6, tanh };
  switch (const int kind = integer(fused_activation.name)) {
    case none: return x;
    case relu: return x.apply(UnaryKind::relu);
    case relu_n1_to_1: return x.apply(Unary{UnaryKind::clip, -1, 1});
    case relu6: return x.apply(Unary{UnaryKind::clip, 0, 6});
    case tanh: return x.apply(UnaryKind::tanh);
    default: unsupported("the fused activation number {} is not supported", kind);
  }
}

void Call::reinterpret(size_t index, const Quantization& quantization) {
  if (stored(index).quantization() == quantization) return;
  inputs_[index] = stored(index).apply(Reinterpret{quantization}).value();
}

void Call::make_signed(size_t index) {
  inputs_[index] = stored(index).apply(Reinterpret{}).cast(DataType::i8).value();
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
    const Term& result = results[values.size()];
    const bool as_declared =
        result.type() == port.type && result.quantization() == port.quantization;
    values.push_back(
        (as_declared ? result : result.apply(Cast{port.type, port.quantization})).value());
  }
  return values;
}

}  // namespace foveal::tflite
