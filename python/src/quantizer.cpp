// The quantizer. foveal/_quantizer.py gives it its public shape.

#include "foveal/quantizer.hpp"

#include "module.hpp"

namespace foveal::python {

namespace {

// With the names of QuantizationReport's fields.
nb::dict fields_of(const QuantizeReport& report) {
  const auto texts = [](const std::vector<std::string>& all) {
    nb::list list;
    for (const std::string& text : all) list.append(text_of(text));
    return list;
  };
  nb::dict outputs;
  for (const OutputError& own : report.outputs) {
    outputs[text_of(own.name)] = nb::make_tuple(own.error, own.agreement);
  }
  nb::list layers;
  for (const LayerSensitivity& own : report.sensitive_layers) {
    layers.append(nb::make_tuple(text_of(own.name), own.error));
  }
  return nb::cast<nb::dict>(nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(
      "error"_a = report.error, "agreement"_a = report.agreement, "outputs"_a = outputs,
      "bytes_before"_a = report.bytes_before, "bytes_after"_a = report.bytes_after,
      "seconds_before"_a = report.seconds_before, "seconds_after"_a = report.seconds_after,
      "calibration_samples"_a = report.calibration_samples,
      "held_back_samples"_a = report.held_back_samples,
      "quantized_layers"_a = report.quantized_layers, "float_layers"_a = texts(report.float_layers),
      "sensitive_layers"_a = layers, "warnings"_a = texts(report.warnings),
      "text"_a = text_of(to_string(report))));
}

// `next_sample` gives a list of names and tensors, and then None.
nb::dict quantize_file(const std::filesystem::path& model, const nb::callable& next_sample,
                       const std::filesystem::path& result, std::optional<double> max_error,
                       bool dynamic, int weight_bits, const PythonDevice& on,
                       const nb::callable& progress) {
  const SampleSource samples = [&]() -> std::optional<NamedTensors> {
    const nb::gil_scoped_acquire lock;
    const nb::object entries = next_sample();
    if (entries.is_none()) return {};
    NamedTensors tensors;
    for (const auto& [name, tensor] : nb::cast<std::vector<NamedTensors::Entry>>(entries)) {
      tensors.add(name, tensor);
    }
    return tensors;
  };
  // Python runs its signal handlers in this call, so an interrupt ends the work.
  const QuantizeProgress tell = [&](std::string_view stage, int64_t done, int64_t total) {
    const nb::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    progress(stage, done, total);
  };
  return fields_of(unlocked([&] {
    return quantize(model, samples, result, {max_error, dynamic, weight_bits, on.device, tell});
  }));
}

}  // namespace

void bind_quantizer(nb::module_& module) {
  module.def("quantize_file", quantize_file, "model"_a, "next_sample"_a, "result"_a,
             "max_error"_a.none(), "dynamic"_a, "weight_bits"_a, "device"_a, "progress"_a);
}

}  // namespace foveal::python
