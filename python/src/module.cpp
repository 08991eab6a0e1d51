#include "module.hpp"

#include "function.hpp"
#include "prepared_call.hpp"

namespace foveal::python {

namespace {

void bind_error(nb::module_& module) {
  const nb::object type = nb::steal(PyErr_NewExceptionWithDoc(
      "foveal.Error",
      "Invalid or unsupported input. `kind` is 'invalid', 'unsupported', 'io' or 'device'.",
      PyExc_Exception, nullptr));
  type.attr("kind") = "invalid";
  module.attr("Error") = type;
  const auto translate = [](const std::exception_ptr& thrown, void* error_type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      static constexpr std::array kinds = {"invalid", "unsupported", "io", "device"};
      const nb::object instance =
          nb::handle(static_cast<PyObject*>(error_type))(text_of(error.what()));
      instance.attr("kind") = kinds.at(static_cast<size_t>(error.kind()));
      PyErr_SetObject(static_cast<PyObject*>(error_type), instance.ptr());
    }
  };
  nb::register_exception_translator(translate, type.ptr());
}

}  // namespace

Device device_of(nb::handle device) {
  if (nb::isinstance<PythonDevice>(device)) return nb::cast<const PythonDevice&>(device).device;
  if (!nb::isinstance<nb::str>(device)) {
    refuse(std::string("device: expected a Device or its name, got ") + nb::repr(device).c_str());
  }
  return {nb::cast<std::string_view>(device)};
}

void bind_devices(nb::module_& module) {
  const auto open = [](PythonDevice* self, const std::string& name, std::optional<int> threads,
                       const std::optional<std::string>& isa, std::string_view precision) {
    const DeviceOptions options{.threads = threads.value_or(0),
                                .isa = isa.value_or(""),
                                .precision = precision_named(precision)};
    new (self) PythonDevice{{name, options}, name, options.threads, options.isa};
  };
  nb::class_<PythonDevice>(module, "Device", "Where operators run. Threads may share one.")
      .def("__init__", open, "name"_a = "cpu", "threads"_a = nb::none(), "isa"_a = nb::none(),
           "precision"_a = "full",
           "`name` is 'cpu', 'opencl', 'opencl:N' or 'reference'. By default the CPU uses every "
           "core that the process may, within its quota, and its best instruction set. `precision` "
           "is what products of float32 may use: 'strict' multiply-adds alone, 'full' also what "
           "stays within 1e-5 of the largest result, and 'fast' also bfloat16 operands.")
      .def_prop_ro(
          "precision", [](const PythonDevice& self) { return to_string(self.device.precision()); },
          "'strict', 'full' or 'fast'.")
      .def_prop_ro(
          "name", [](const PythonDevice& self) { return self.device.name(); },
          "A name that opens this device again.")
      .def_prop_ro(
          "description", [](const PythonDevice& self) { return self.device.description(); },
          "The hardware, for people to read.")
      .def_prop_ro(
          "isa", [](const PythonDevice& self) { return self.device.isa(); },
          "The instruction set. Empty unless this is the CPU.")
      .def_prop_ro(
          "threads", [](const PythonDevice& self) { return self.device.threads(); },
          "The most threads that it uses.")
      .def(
          "finish", [](const PythonDevice& self) { unlocked([&] { self.device.finish(); }); },
          "Waits for operators whose results stay on the device.")
      .def(
          "measure_peak_gflops",
          [](const PythonDevice& self, std::string_view dtype) {
            return unlocked(
                [&] { return self.device.measure_peak_gflops(data_type_named(dtype)); });
          },
          "dtype"_a = "float32",
          "Measures one CPU core's multiply-add peak, for 'float32', 'bfloat16' or 'int8'.")
      .def("__repr__",
           [](const PythonDevice& self) {
             return "<foveal.Device " + self.device.name() + ": " + self.device.description() + ">";
           })
      .def("__getstate__",
           [](const PythonDevice& self) {
             return nb::make_tuple(self.name, std::pair(self.threads, self.isa),
                                   to_string(self.device.precision()));
           })
      .def("__setstate__", [open](PythonDevice* self, const nb::tuple& state) {
        const auto [threads, isa] = nb::cast<std::pair<int, std::string>>(state[1]);
        // Pickles of 0.1.0 have no precision.
        open(self, nb::cast<std::string>(state[0]), threads, isa,
             state.size() > 2 ? nb::cast<std::string>(state[2]) : "full");
      });

  module.def(
      "list_devices",
      [] {
        std::vector<std::pair<std::string, std::string>> list;
        for (const DeviceInfo& device : list_devices()) {
          list.emplace_back(device.name, device.description);
        }
        return list;
      },
      "The name and description of each device.");
  module.def("instruction_sets", instruction_sets,
             "Those that this CPU has, best first, as in 'amx', 'avx512_bf16' or 'neon_dot'.");
  module.def("onnx_operators", onnx_operators, "Those that a model's ONNX file may have.");
  module.def("tflite_operators", tflite_operators, "Those that a model's TFLite file may have.");
}

}  // namespace foveal::python

NB_MODULE(_core, module) {
  using namespace foveal::python;
  // Daemon threads and test runners keep objects alive at exit, and that is no leak of ours.
  nb::set_leak_warnings(false);
  module.attr("version") = foveal::version();
  import_numpy();
  bind_error(module);
  bind_devices(module);
  bind_tensors(module);
  bind_models(module);
  bind_functions(module);
  bind_files(module);
  bind_drawing(module);
  bind_geometry(module);
  bind_features(module);
  bind_shapes(module);
  bind_quantizer(module);
}
