#include "function.hpp"

#include "prepared_call.hpp"

namespace foveal::python {

namespace {

constexpr std::string_view result_quantization = "output_quantization";
constexpr std::string_view result_type = "output_dtype";

Op make_op(size_t index, const nb::list& options, bool on_quantized) {
  const Function& function = all_functions().at(index);
  try {
    // They may come from a pickle.
    if (options.size() != function.options.size()) refuse("it has another number of options");
    if (!function.quantizable) return function.make(options);
    Quantized wrapped{function.make(options)};
    read_option(result_quantization, options[options.size() - 2], &wrapped.quantization);
    read_option(result_type, options[options.size() - 1], &wrapped.type);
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

// Null for all but the CPU, since the others would keep their memory taken.
PreparedCalls* prepared_calls_of(nb::handle device) {
  if (nb::isinstance<nb::str>(device)) {
    // It holds Python objects, and so must not be destroyed after the interpreter.
    static auto* const of_default = new PreparedCalls;
    return PyUnicode_CompareWithASCIIString(device.ptr(), "cpu") == 0 ? of_default : nullptr;
  }
  PythonDevice* own = nullptr;
  if (!nb::try_cast(device, own) || own == nullptr || own->name != "cpu") return nullptr;
  if (!own->calls) own->calls = std::make_shared<PreparedCalls>();
  return own->calls.get();
}

// From plain arrays, numbers and None to NumPy arrays, where those can hold all that the results
// mean. For other inputs it returns None. `view_all(index, given)` gives numbers their types.
nb::object compute_arrays(size_t index, const nb::list& given, const nb::list& options,
                          nb::handle device, nb::handle view_all) {
  const Function& function = all_functions().at(index);
  PreparedCalls* calls = function.find || function.counted ? nullptr : prepared_calls_of(device);
  const auto run_and_keep = [&](std::unique_ptr<PreparedCall> call) {
    nb::object results = call->run(given, function.returns_several);
    if (call->is_worth_keeping()) calls->keep(index, std::move(call));
    return results;
  };
  if (auto call = calls != nullptr ? calls->take(index, given, options) : nullptr) {
    return run_and_keep(std::move(call));
  }
  const auto is_usual = [](nb::handle item) {
    return item.is_none() || is_plain_array(item) || is_number(item);
  };
  if (!std::all_of(given.begin(), given.end(), is_usual)) return nb::none();
  const bool has_numbers = std::any_of(given.begin(), given.end(), is_number);
  std::vector<Tensor> inputs;
  for (const nb::handle item : has_numbers ? nb::list(view_all(index, given)) : given) {
    inputs.push_back(item.is_none() ? Tensor() : view_array(item));
  }
  if (calls != nullptr && PreparedCall::is_possible(options)) {
    if (auto call = PreparedCall::make(make_op(index, options, false), given, inputs, options,
                                       device_of(device))) {
      return run_and_keep(std::move(call));
    }
  }
  nb::list results;
  for (const Tensor& output :
       compute_function(index, {inputs.begin(), inputs.end()}, options, device, {})) {
    const bool plain = !output.info().is_quantized() && output.type() != DataType::bf16;
    results.append(plain ? to_numpy(output) : nb::cast(output));
  }
  if (results.size() == 1 && !function.returns_several) return results[0];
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
    entry["operator"] = function.preset.name();
    entry["doc"] = function.doc;
    entry["inputs"] = function.inputs;
    entry["options"] = options;
    entry["result"] = function.find ? "found" : function.returns_several ? "several" : "one";
  }
  return list;
}

}  // namespace

Function function(std::string_view name, const Op& preset, std::string doc, const Form& form) {
  Function made{std::string(name), std::move(doc), form.inputs, {}, preset};
  if (made.inputs.empty()) {
    made.inputs.assign(input_names(preset).begin(), input_names(preset).end());
  }
  made.options.resize(form.only.size());
  edit_options(preset, [&](std::string_view option, OptionPointer value) {
    const auto is_in = [&](const Form::Names& names) {
      return std::count(names.begin(), names.end(), option) > 0;
    };
    if (form.only.empty() ? is_in(form.without) : !is_in(form.only)) {
      made.places.emplace_back();
      return;
    }
    if (form.only.empty()) made.options.emplace_back();
    const size_t place = form.only.empty() ? made.options.size() - 1
                                           : std::find(form.only.begin(), form.only.end(), option) -
                                                 form.only.begin();
    made.places.emplace_back(place);
    const std::string_view shown = form.renamed.contains(option) ? form.renamed.at(option)
                                   : option == "type"            ? "dtype"
                                                                 : option;
    made.options[place] = {std::string(shown), annotation_of(value),
                           is_in(form.required) ? "" : source_of(value)};
  });
  return made;
}

Op Function::make(const nb::list& values) const {
  auto place = places.begin();
  return edit_options(preset, [&](std::string_view /*name*/, OptionPointer option) {
    if (const std::optional<size_t> index = *place++) {
      read_option(options[*index].name, values[*index], option);
    }
  });
}

Function quantizable(Function function) {
  function.quantizable = true;
  function.options.push_back(
      {std::string(result_quantization), Option<Quantization>::annotation(), "None"});
  function.options.push_back({std::string(result_type), Option<DataType>::annotation(), "None"});
  return function;
}

void bind_functions(nb::module_& module) {
  module.def("functions", describe_functions);
  module.def("compute", compute_function, "index"_a, "inputs"_a, "options"_a, "device"_a.none(),
             "out"_a.none());
  module.def("compute_arrays", compute_arrays, "index"_a, "given"_a, "options"_a, "device"_a.none(),
             "view_all"_a);
  module.def("add", add_function);
}

}  // namespace foveal::python
