#include "function.hpp"

namespace foveal::python {

namespace {

constexpr Member result_quantization{"output_quantization", &Quantized::quantization};
constexpr Member result_type{"output_dtype", &Quantized::type};

Op make_op(size_t index, const nb::list& options, bool on_quantized) {
  const Function& function = all_functions().at(index);
  try {
    if (!function.quantizable) return function.make(options);
    Quantized wrapped{function.make(options)};
    result_quantization.read(options[options.size() - 2], wrapped);
    result_type.read(options[options.size() - 1], wrapped);
    const bool asked = !wrapped.quantization.empty() || wrapped.type != DataType::none;
    return on_quantized || asked ? Op(wrapped) : wrapped.op;
  } catch (const Error& error) {
    refuse(function.name + ": " + error.what());
  }
}

std::vector<Tensor> compute_function(size_t index, const std::vector<std::optional<Tensor>>& given,
                                     const nb::list& options, nb::handle device,
                                     const std::optional<Tensor>& out) {
  std::vector<Tensor> inputs;
  for (const std::optional<Tensor>& input : given) inputs.push_back(input.value_or(Tensor()));
  const bool on_quantized = std::any_of(inputs.begin(), inputs.end(), [](const Tensor& input) {
    return input.present() && input.info().is_quantized();
  });
  return unlocked([&, op = make_op(index, options, on_quantized), target = device_of(device)] {
    if (const auto& find = all_functions()[index].find) {
      const KeyPoints found = find(op, inputs, target);
      return std::vector{found.points, Tensor::scalar(found.count)};
    }
    if (all_functions()[index].counted) return rows_in_use(compute(op, inputs, target));
    if (!out) return compute(op, inputs, target);
    compute_into(op, inputs, {*out}, target);
    return std::vector{*out};
  });
}

// From NumPy arrays to NumPy arrays, where those can hold all that the results mean.
nb::object compute_arrays(size_t index, const nb::list& arrays, const nb::list& options,
                          nb::handle device) {
  std::vector<std::optional<Tensor>> inputs;
  inputs.reserve(arrays.size());
  for (const nb::handle array : arrays) {
    inputs.emplace_back(array.is_none() ? Tensor() : import_array(array));
  }
  nb::list results;
  for (const Tensor& output : compute_function(index, inputs, options, device, {})) {
    const bool plain = !output.info().is_quantized() && output.type() != DataType::bf16;
    results.append(plain ? to_numpy(output) : nb::cast(output));
  }
  if (results.size() == 1 && !all_functions()[index].returns_several) return results[0];
  return nb::tuple(results);
}

std::vector<int> add_function(Graph& graph, size_t index, const std::vector<int>& given,
                              const nb::list& options) {
  std::vector<Value> inputs;
  for (const int input : given) inputs.push_back({input});
  const bool on_quantized = std::any_of(inputs.begin(), inputs.end(), [&](Value input) {
    return input.present() && graph.info(input).is_quantized();
  });
  std::vector<int> outputs;
  for (const Value output : graph.add_all(make_op(index, options, on_quantized), inputs)) {
    outputs.push_back(output.id);
  }
  return outputs;
}

std::vector<nb::dict> describe_functions() {
  std::vector<nb::dict> list;
  for (const Function& function : all_functions()) {
    nb::list options;
    for (const Function::Parameter& option : function.options) {
      options.append(nb::make_tuple(option.name, option.annotation, option.fallback));
    }
    nb::dict& entry = list.emplace_back();
    entry["name"] = function.name;
    entry["doc"] = function.doc;
    entry["inputs"] = function.inputs;
    entry["options"] = options;
    entry["result"] = function.find ? "found" : function.returns_several ? "several" : "one";
  }
  return list;
}

}  // namespace

Function quantizable(Function function) {
  function.quantizable = true;
  function.options.push_back(result_quantization.parameter({Cast{}}));
  function.options.push_back(result_type.parameter({Cast{}}));
  return function;
}

void bind_functions(nb::module_& module) {
  module.def("functions", describe_functions);
  module.def("compute", compute_function, "index"_a, "inputs"_a, "options"_a, "device"_a.none(),
             "out"_a.none());
  module.def("compute_arrays", compute_arrays, "index"_a, "arrays"_a, "options"_a,
             "device"_a.none());
  module.def("add", add_function);
}

}  // namespace foveal::python
