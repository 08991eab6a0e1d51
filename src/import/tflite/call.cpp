#include "import/tflite/call.hpp"

#include "graph/folding.hpp"

namespace foveal::tflite {

Terms Call::all_inputs() {
  Terms terms;
  while (terms.size() < inputs_.size()) terms.push_back((*this)[terms.size()]);
  return terms;
}

std::vector<double> Call::reals(size_t index) {
  if (!stored(index).present()) invalid("input {} is missing", index);
  return graph::evaluate(Cast{DataType::f64}, {tracer_.contents(inputs_[index])})[0]
      .to_vector<double>();
}

std::vector<int64_t> Call::integers(size_t index) {
  std::vector<int64_t> values;
  for (const double value : reals(index)) {
    values.push_back(value > -0x1p62 ? static_cast<int64_t>(std::min(value, 0x1p62))
                                     : -(int64_t{1} << 62));
  }
  return values;
}

int Call::axis(size_t index) {
  const std::vector<int64_t> values = integers(index);
  expect(values.size() == 1 && std::abs(values[0]) <= max_rank, "axis", "one axis", join(values));
  return static_cast<int>(values[0]);
}

double Call::named(const std::string& name, std::optional<double> fallback) const {
  if (settings_.named.contains(name)) return settings_.named.at(name);
  if (!fallback) invalid("the option {} is missing", name);
  return *fallback;
}

Term Call::activated(const Term& x, size_t field) const {
  switch (integer(field)) {
    case 0: return x;
    case 1: return x.apply(UnaryKind::relu);
    case 2: return x.apply(Unary{UnaryKind::clip, -1, 1});
    case 3: return x.apply(Unary{UnaryKind::clip, 0, 6});
    case 4: return x.apply(UnaryKind::tanh);
    default: unsupported("the fused activation number {} is not supported", integer(field));
  }
}

std::vector<Value> Call::finish(const Terms& results) const {
  expect(results.size() >= output_count(), "number of outputs", results.size(), output_count());
  std::vector<Value> values;
  for (const Port& port : settings_.outputs) {
    const Term& result = results[values.size()];
    const bool as_declared =
        result.type() == port.type && result.info().quantization == port.quantization;
    values.push_back(
        (as_declared ? result : result.apply(Cast{port.type, port.quantization})).value());
  }
  return values;
}

}  // namespace foveal::tflite
