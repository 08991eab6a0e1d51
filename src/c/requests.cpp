#include "c/models.hpp"

using namespace foveal;
using namespace foveal::c;

namespace {

size_t port_index(const std::vector<Port>& ports, const char* name, std::string_view kind) {
  const std::string_view wanted = required_text(name, "name");
  const auto found =
      std::ranges::find_if(ports, [&](const Port& port) { return port.is_named(wanted); });
  if (found == ports.end()) {
    invalid(R"(the model has no {0} "{1}"; its {0}s are: {2})", kind, wanted,
            join(list_of(ports, &Port::name).strings()));
  }
  return found - ports.begin();
}

// Those that are present.
NamedTensors named_after(const std::vector<Port>& ports, const std::vector<Tensor>& tensors) {
  NamedTensors named;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (tensors[i].present()) named.add(ports[i].name, tensors[i]);
  }
  return named;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
struct foveal_request {
 public:
  explicit foveal_request(const Model& model)
      : model_(model), inputs_(model.inputs().size()), outputs_(model.outputs().size()) {}

  // An absent tensor takes the earlier one back.
  void set_input(const char* name, const Tensor& tensor) {
    inputs_[port_index(model_.inputs(), name, "input")] = tensor;
    named_inputs_.reset();
  }

  void set_output(const char* name, const Tensor& tensor) {
    std::vector<Tensor> outputs = outputs_;
    outputs[output_index(name)] = tensor;
    set_outputs(std::move(outputs), chosen_);
  }

  void choose_outputs(std::span<const char* const> names) {
    std::vector<size_t> chosen;
    for (const char* name : names) chosen.push_back(output_index(name));
    set_outputs(outputs_, std::move(chosen));
  }

  void set_state(const State& state) { options_.state = state; }
  void set_seed(uint64_t seed) { options_.seed = seed; }

  void run() {
    results_.reset();
    if (!named_inputs_) named_inputs_ = named_after(model_.inputs(), inputs_);
    results_ = model_.run(*named_inputs_, options_);
  }

  const Tensor& result(const char* name) const {
    const Port& port = model_.outputs()[output_index(name)];
    if (!results_) invalid("the request has no results: it has not run, or its run failed");
    const Tensor* found = results_->find(port.name);
    if (found == nullptr) invalid("the output \"{}\" was not chosen for the latest run", name);
    return *found;
  }

 private:
  size_t output_index(const char* name) const {
    return port_index(model_.outputs(), name, "output");
  }

  // Changes nothing if it throws.
  void set_outputs(std::vector<Tensor> outputs, std::vector<size_t> chosen) {
    std::vector<std::string> names;
    for (size_t i = 0; !chosen.empty() && i < outputs.size(); ++i) {
      if (outputs[i].present() || std::ranges::count(chosen, i) > 0) {
        names.push_back(model_.outputs()[i].name);
      }
    }
    options_.out = named_after(model_.outputs(), outputs);
    options_.outputs = std::move(names);
    outputs_ = std::move(outputs);
    chosen_ = std::move(chosen);
  }

  Model model_;
  // By port.
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<size_t> chosen_;
  // The same as the model takes them, so that a repeated run builds nothing.
  std::optional<NamedTensors> named_inputs_;
  RunOptions options_;
  std::optional<NamedTensors> results_;
};

foveal_status foveal_request_create(const foveal_model* model, foveal_request** request) {
  return create(request, [&] { return required(model, "model").model; });
}

void foveal_request_free(foveal_request* request) { delete request; }

foveal_status foveal_request_set_input(foveal_request* request, const char* name,
                                       const foveal_tensor* tensor) {
  return guarded([&] { required(request, "request").set_input(name, tensor_of(tensor)); });
}

foveal_status foveal_request_unset_input(foveal_request* request, const char* name) {
  return guarded([&] { required(request, "request").set_input(name, {}); });
}

foveal_status foveal_request_set_output(foveal_request* request, const char* name,
                                        const foveal_tensor* tensor) {
  return guarded([&] { required(request, "request").set_output(name, tensor_of(tensor)); });
}

foveal_status foveal_request_unset_output(foveal_request* request, const char* name) {
  return guarded([&] { required(request, "request").set_output(name, {}); });
}

foveal_status foveal_request_choose_outputs(foveal_request* request, const char* const* names,
                                            size_t count) {
  return guarded(
      [&] { required(request, "request").choose_outputs(required_array(names, count, "names")); });
}

foveal_status foveal_request_set_state(foveal_request* request, const foveal_state* state) {
  return guarded([&] { required(request, "request").set_state(required(state, "state").state); });
}

foveal_status foveal_request_set_seed(foveal_request* request, uint64_t seed) {
  return guarded([&] { required(request, "request").set_seed(seed); });
}

foveal_status foveal_request_run(foveal_request* request) {
  return guarded([&] { required(request, "request").run(); });
}

foveal_status foveal_request_output(const foveal_request* request, const char* name,
                                    foveal_tensor** tensor) {
  return create(tensor, [&] { return foveal_tensor{required(request, "request").result(name)}; });
}
