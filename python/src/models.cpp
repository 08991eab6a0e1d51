#include <atomic>
#include <ctime>
#include "module.hpp"
#include "prepared_call.hpp"

namespace foveal::python {

namespace {

// A name, a dtype, a shape or None, and a quantization or None.
nb::tuple describe(const Port& port) {
  nb::object shape = nb::none();
  if (port.shape) {
    nb::list sizes;
    for (const int64_t size : *port.shape) {
      sizes.append(size == any_size ? nb::none() : nb::cast(size));
    }
    shape = nb::tuple(sizes);
  }
  return nb::make_tuple(text_of(port.name), dtype_name(port.type), shape,
                        port.quantization.empty() ? nb::none() : nb::cast(port.quantization));
}

// Each with the names of its axes.
std::vector<nb::tuple> describe_all(const std::vector<Port>& ports) {
  std::vector<nb::tuple> list;
  for (const Port& port : ports) {
    nb::list names;
    for (int axis = 0; port.shape && axis < port.shape->size(); ++axis) {
      names.append(port.axis_name(axis).empty() ? nb::none()
                                                : nb::object(text_of(port.axis_name(axis))));
    }
    list.push_back(
        nb::make_tuple(describe(port), port.shape ? nb::object(nb::tuple(names)) : nb::none()));
  }
  return list;
}

// To the ports' own names.
nb::dict aliases_of(const std::vector<Port>& ports) {
  nb::dict names;
  for (const Port& port : ports) {
    if (!port.alias.empty()) names[text_of(port.alias)] = text_of(port.name);
  }
  return names;
}

// Raises KeyboardInterrupt in a long run. Taking the GIL can be slow, so it is rare.
struct SignalCheck {
  // The precise clock would take as long as a small layer.
  static int64_t milliseconds() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  }

  int64_t last = milliseconds();

  void operator()() {
    if (milliseconds() - last < 200) return;
    const nb::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    last = milliseconds();
  }
};

// A run reads it between layers, without the GIL.
struct Cancellation {
  std::atomic<bool> requested = false;
};

using Entries = std::vector<NamedTensors::Entry>;

NamedTensors named(const Entries& entries) {
  NamedTensors tensors;
  for (const auto& [name, tensor] : entries) tensors.add(name, tensor);
  return tensors;
}

NamedTensors run(const Model& model, const NamedTensors& inputs, RunOptions options,
                 const Cancellation* cancellation = nullptr) {
  const auto check_cancellation = [cancellation] {
    if (cancellation != nullptr && cancellation->requested) refuse("the run was cancelled");
  };
  check_cancellation();
  options.checkpoint = [check_cancellation, check_signals = SignalCheck()]() mutable {
    check_cancellation();
    check_signals();
  };
  return unlocked([&] { return model.run(inputs, options); });
}

nb::dict run_tensors(const Model& model, const Entries& inputs, std::vector<std::string> outputs,
                     const Entries& out, std::optional<State> state, std::optional<uint64_t> seed,
                     const Cancellation* cancellation) {
  nb::dict results;
  for (const auto& [name, tensor] : run(model, named(inputs),
                                        {.outputs = std::move(outputs),
                                        .out = named(out),
                                        .state = std::move(state),
                                        .seed = seed},
                                        cancellation)) {
    results[text_of(name)] = tensor;
  }
  return results;
}

// Adds to `results`. Returns false, and does nothing, unless all are plain arrays.
bool run_arrays(const Model& model, const nb::dict& arrays, std::vector<std::string> outputs,
                std::optional<State> state, const Cancellation* cancellation,
                const nb::dict& results) {
  NamedTensors inputs;
  for (const auto [name, array] : arrays) {
    if (!is_plain_array(array)) return false;
    inputs.add(nb::str(name).c_str(), view_array(array));
  }
  for (const auto& [name, tensor] :
       run(model, inputs, {.outputs = std::move(outputs), .state = std::move(state)},
           cancellation)) {
    results[text_of(name)] = tensor.type() == DataType::bf16 ? nb::cast(tensor) : to_numpy(tensor);
  }
  return true;
}

std::vector<nb::tuple> profile(const Model& model, const Entries& inputs) {
  std::vector<Layer> layers;
  run(model, named(inputs), {.state = model.new_state(), .observer = [&](const Layer& layer) {
                               layers.push_back(layer);
                             }});
  std::vector<nb::tuple> list;
  for (const Layer& layer : layers) {
    list.push_back(
        nb::make_tuple(text_of(layer.name), layer.op, layer.kernel, layer.flops, layer.seconds));
  }
  return list;
}

void bind_graph(nb::module_& module) {
  nb::class_<Graph>(module, "Graph")
      .def(nb::init())
      .def(
          "input",
          [](Graph& self, const std::string& name, std::string_view dtype,
             const std::vector<int64_t>& shape, const std::vector<int64_t>& free_axes,
             const std::optional<Quantization>& quantization) {
            return self
                .input(
                    name,
                    {data_type_named(dtype), Shape(shape), quantization.value_or(Quantization())},
                    Dims(free_axes))
                .id;
          },
          "name"_a, "dtype"_a, "shape"_a, "free_axes"_a, "quantization"_a.none())
      .def("constant", [](Graph& self, const Tensor& values) { return self.constant(values).id; })
      .def("add_model",
           [](Graph& self, const std::filesystem::path& path, const std::vector<int>& given) {
             std::vector<Value> inputs;
             for (const int input : given) inputs.push_back({input});
             nb::dict outputs;
             for (const auto& [name, value] : self.add_model(path, inputs)) {
               outputs[text_of(name)] = value.id;
             }
             return outputs;
           })
      .def("files",
           [](const Graph& self) { return std::vector(self.files().begin(), self.files().end()); })
      .def("output",
           [](Graph& self, const std::string& name, int value) { self.output(name, {value}); })
      .def("describe", [](const Graph& self, int value) {
        const TensorInfo info = self.info({value});
        return describe({"", info.type, info.shape, info.quantization});
      });
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_graph(module);
  nb::class_<State>(module, "State",
                    "What one stream of runs remembers. It comes from `Model.new_state`, and "
                    "serves one run at a time.")
      .def("reset", &State::reset, "Forgets all runs.");
  nb::class_<Cancellation>(module, "Cancellation",
                           "Lets another thread end the runs that were given it.")
      .def(nb::init())
      .def_prop_rw(
          "requested", [](const Cancellation& self) { return self.requested.load(); },
          [](Cancellation& self, bool requested) { self.requested = requested; },
          "While it is true, those runs raise an `Error` before their next layer.");
  nb::class_<Model>(module, "Model")
      .def_static("from_file",
                  [](const std::filesystem::path& path, const PythonDevice& on,
                     const std::string& signature) {
                    return unlocked([&] { return Model(path, on.device, signature); });
                  })
      .def_static(
          "from_bytes",
          [](const nb::bytes& content, const PythonDevice& on, const std::string& signature) {
            return unlocked([&, bytes = std::as_bytes(std::span(content.c_str(), content.size()))] {
              return Model(bytes, on.device, signature);
            });
          })
      // With the GIL, so that no other thread adds to the graph meanwhile.
      .def_static("from_graph", [](const Graph& graph,
                                   const PythonDevice& on) { return Model(graph, on.device); })
      .def("inputs", [](const Model& self) { return describe_all(self.inputs()); })
      .def("outputs", [](const Model& self) { return describe_all(self.outputs()); })
      .def("files",
           [](const Model& self) { return std::vector(self.files().begin(), self.files().end()); })
      .def("aliases",
           [](const Model& self) {
             return std::pair(aliases_of(self.inputs()), aliases_of(self.outputs()));
           })
      .def("metadata",
           [](const Model& self) {
             nb::dict entries;
             for (const auto& [key, text] : self.metadata()) entries[text_of(key)] = text_of(text);
             return entries;
           })
      .def("signatures",
           [](const Model& self) {
             std::vector<nb::str> names;
             for (const std::string& name : self.signatures()) names.push_back(text_of(name));
             return names;
           })
      .def("signature", [](const Model& self) { return text_of(self.signature()); })
      .def("is_stateful", &Model::is_stateful)
      .def("new_state", &Model::new_state)
      .def("run", run_tensors, "inputs"_a, "outputs"_a, "out"_a, "state"_a.none(), "seed"_a.none(),
           "cancellation"_a.none())
      .def("run_arrays", run_arrays, "inputs"_a, "outputs"_a, "state"_a.none(),
           "cancellation"_a.none(), "results"_a)
      .def("profile", profile)
      .def("memory_use", [](const Model& self) {
        const MemoryUse use = unlocked([&] { return self.memory_use(); });
        return std::vector{use.packed_weights, use.arena, use.live_peak, use.scratch,
                           use.constants};
      });
}

}  // namespace foveal::python
