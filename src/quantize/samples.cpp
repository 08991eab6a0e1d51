#include "quantize/samples.hpp"

#include <cmath>
#include <random>

#include "core/errors.hpp"
#include "foveal/ops/elementwise.hpp"
#include "graph/blueprint.hpp"

namespace foveal::quantizer {

namespace {

// Fewer leave nothing to judge by.
constexpr size_t min_samples = 4;
constexpr size_t max_samples = 256;
constexpr int64_t max_sample_bytes = int64_t{256} << 20;
constexpr size_t samples_per_held_back = 5;

Values checked_copy(const NamedTensors& given, const Model& model) {
  const std::vector<Port>& ports = model.inputs();
  for (const NamedTensors::Entry& entry : given) {
    if (std::none_of(ports.begin(), ports.end(),
                     [&](const Port& port) { return port.is_named(entry.first); })) {
      invalid("the model has no input \"{}\"", entry.first);
    }
  }
  Values values;
  for (const Port& port : ports) {
    const Tensor* tensor = given.find(port.name);
    if (tensor == nullptr) {
      invalid("the input \"{}\" is missing: it takes {}", port.name, to_string(port));
    }
    graph::check_input(port, tensor->info());
    if (is_float(tensor->type())) {
      const std::vector<float> reals = cast(tensor->to_host(), {DataType::f32}).to_vector<float>();
      if (std::any_of(reals.begin(), reals.end(), [](float x) { return std::isnan(x); })) {
        invalid("the input \"{}\" holds NaN", port.name);
      }
    }
    values.emplace(port.name, tensor->clone());
  }
  return values;
}

int64_t bytes_of(const Values& values) {
  int64_t bytes = 0;
  for (const auto& [name, tensor] : values) bytes += tensor.info().bytes();
  return bytes;
}

}  // namespace

Samples Samples::read(const SampleSource& source, const Model& model, bool calibrates,
                      const QuantizeProgress& progress) {
  // Each draws a key, and the lowest keys stay. That also shuffles samples that come sorted.
  std::mt19937_64 random(1);
  std::map<uint64_t, Values> kept;
  int64_t bytes = 0;
  int64_t count = 0;
  uint64_t lowest_dropped = UINT64_MAX;
  while (const std::optional<NamedTensors> given = source ? source() : std::nullopt) {
    Values values =
        in_context(fmt::format("sample {}", count++), [&] { return checked_copy(*given, model); });
    if (const uint64_t key = random(); key < lowest_dropped) {
      bytes += bytes_of(values);
      kept.emplace(key, std::move(values));
    }
    while (kept.size() > max_samples || (bytes > max_sample_bytes && kept.size() > min_samples)) {
      const auto dropped = kept.extract(std::prev(kept.end()));
      lowest_dropped = dropped.key();
      bytes -= bytes_of(dropped.mapped());
    }
    progress("Reading samples", count, 0);
  }
  if (calibrates && kept.size() < min_samples) {
    invalid(
        "too few samples: expected at least {}, and better 100, got {}. Dynamic quantization and "
        "block weights need none",
        min_samples, count);
  }
  const size_t held =
      calibrates ? std::max<size_t>(kept.size() / samples_per_held_back, 1) : max_samples;
  Samples samples;
  for (auto& [key, values] : kept) {
    (samples.held_back.size() < held ? samples.held_back : samples.calibration)
        .push_back(std::move(values));
  }
  return samples;
}

}  // namespace foveal::quantizer
