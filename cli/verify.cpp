#include "commands.hpp"
#include "inputs.hpp"
#include "output.hpp"

namespace foveal::cli {

namespace {

// The largest difference, or else their root mean square, as a share of the largest expected
// magnitude.
double relative_error(const Tensor& actual, const Tensor& expected, bool on_average) {
  if (actual.shape() != expected.shape()) return HUGE_VAL;
  const std::vector<double> given = cast(actual, {DataType::f64}).to_vector<double>();
  const std::vector<double> wanted = cast(expected, {DataType::f64}).to_vector<double>();
  double difference = 0;
  double squares = 0;
  double magnitude = 0;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (std::isfinite(wanted[i])) magnitude = std::max(magnitude, std::abs(wanted[i]));
    if (given[i] == wanted[i] || (std::isnan(given[i]) && std::isnan(wanted[i]))) continue;
    difference = std::isfinite(given[i] - wanted[i])
                     ? std::max(difference, std::abs(given[i] - wanted[i]))
                     : HUGE_VAL;
    squares += (given[i] - wanted[i]) * (given[i] - wanted[i]);
  }
  if (on_average && difference > 0 && std::isfinite(difference)) {
    difference = std::sqrt(squares / static_cast<double>(wanted.size()));
  }
  return difference == 0 ? 0 : difference / magnitude;
}

// What one rounding to a narrow type may cost, which fusion alone can move.
double rounding_of(const TensorInfo& info) {
  if (info.is_quantized() && size_of(info.type) <= 2) {
    return size_of(info.type) == 1 ? 0x1p-7 : 0x1p-14;
  }
  return info.type == DataType::f16 ? 0x1p-10 : info.type == DataType::bf16 ? 0x1p-7 : 0;
}

}  // namespace

int verify(const Arguments& arguments) {
  const Model model = arguments.load_model();
  const NamedTensors inputs = gather_inputs(model, arguments, true);
  std::map<std::string, Tensor> expected;
  fmt::print(stderr, "Running the reference, which is slow...\n");
  const auto observe = [&](const Model& observed, LayerObserver observer) {
    RunOptions options = arguments.run_options(observed, std::move(observer));
    // Both must draw the same random numbers.
    options.seed = arguments.seed.value_or(0);
    observed.run(inputs, options);
  };
  observe(Model(arguments.model, "reference", arguments.signature), [&](const Layer& layer) {
    for (const auto& [name, tensor] : layer.outputs) expected[name] = tensor.clone();
  });

  int compared = 0;
  double largest = 0;
  // Later layers inherit these. A step of difference grows to several in a few of their elements.
  double rounding = 0;
  bool after_quantized = false;
  Json first;
  observe(model, [&](const Layer& layer) {
    for (const auto& [name, tensor] : layer.outputs) {
      rounding = std::max(rounding, rounding_of(tensor.info()));
      after_quantized = after_quantized || tensor.info().is_quantized();
      if (!expected.contains(name)) continue;
      const double error = relative_error(tensor, expected.at(name), after_quantized);
      ++compared;
      largest = std::max(largest, error);
      if (error > arguments.tolerance + 4 * rounding && first.is_null()) {
        first = {{"layer", layer.name},
                 {"op", layer.op},
                 {"kernel", layer.kernel},
                 {"error", fmt::format("{:.2g}", error)}};
      }
    }
  });

  const std::string device = model.device().description();
  if (arguments.json) {
    print_json({{"device", device},
                {"agrees", first.is_null()},
                {"compared", compared},
                {"largest_error", largest},
                {"first_difference", first}});
  } else if (first.is_null()) {
    fmt::print(
        "All {} results on {} agree with the reference. The largest error is {:.2g} of a tensor's "
        "magnitude.\n",
        compared, printable(device), largest);
  } else {
    const auto text = [&](const char* key) { return printable(first[key].get<std::string>()); };
    fmt::print(
        "The first layer that differs from the reference is \"{}\" ({}, kernel {}), by {} of its "
        "magnitude.\n",
        text("layer"), text("op"), text("kernel"), text("error"));
  }
  return first.is_null() ? 0 : 1;
}

}  // namespace foveal::cli
