#include "graph/run.hpp"

#include "core/strides.hpp"

namespace foveal::graph {

namespace {

bool is_same_tensor(const Tensor& a, const Tensor& b) {
  return a.device_memory() == b.device_memory() && (!a.on_host() || a.raw_data() == b.raw_data()) &&
         a.with_quantization({}).info() == b.with_quantization({}).info();
}

// Nothing writes a device's memory unless it is asked to.
Tensor read_only(const Tensor& tensor) {
  return tensor.on_host() ? Tensor::view(tensor.info(), static_cast<const void*>(tensor.raw_data()),
                                         tensor.owner())
                          : tensor;
}

}  // namespace

Session::Run::Run(Session& session, std::span<const ChosenOutput> chosen, Stream* stream,
                  const Hooks& hooks)
    : session_(session),
      main_(session.blueprint_.main),
      chosen_(chosen),
      hooks_(hooks),
      bindings_(session.device_, session.slot_names_, session.constants_, hooks.observer) {
  if (stream != nullptr) links_ = turn_.emplace(*stream).links();
}

void Session::Run::bind(std::span<const Tensor* const> given, std::optional<uint64_t> seed) {
  const auto first = std::find_if(given.begin(), given.end(), std::identity());
  stays_on_device_ = first != given.end() && !(*first)->on_host();
  for (const Stream::Link& link : links_) {
    if (given[link.input] != nullptr) continue;
    bind_input(link.input, link.value.present() ? link.value : turn_->first_value(link, given));
  }
  for (size_t i = 0; i < given.size(); ++i) {
    if (given[i] != nullptr) bind_input(i, *given[i]);
    if (!bindings_[main_.inputs[i]].tensor.present()) {
      invalid("the input \"{}\" is missing", session_.inputs()[i].name);
    }
  }
  for (const Variable& variable : session_.blueprint_.variables) {
    bind_input(variable.input, turn_.value().memory_of(variable).value());
  }
  if (session_.blueprint_.seeds_input) seeds_.emplace(seed, seed ? 0 : session_.unseeded_runs_++);
  renew_seeds();
}

void Session::Run::renew_seeds() {
  if (seeds_) bindings_[main_.inputs[session_.blueprint_.seeds_input.value()]] = {seeds_->next()};
}

void Session::Run::bind_input(size_t index, const Tensor& given) {
  const Port& port = session_.blueprint_.inputs[index];
  check_input(port, given.info());
  Tensor& bound = bindings_[main_.inputs[index]].tensor;
  bound = given.on_host() ? given : given.to(session_.device_);
  if (bound.info().quantization != port.quantization) {
    bound = bound.with_quantization(port.quantization);
  }
}

void Session::Run::for_each_wanted(FunctionRef<void(size_t port)> visit) const {
  for (const ChosenOutput& output : chosen_) visit(output.port);
  for (const Stream::Link& link : links_) visit(link.output);
  for (size_t port = session_.outputs().size(); port < main_.outputs.size(); ++port) visit(port);
}

void Session::Run::compute() {
  size_t end = chosen_.empty() ? main_.steps.size() : 0;
  for_each_wanted([&](size_t port) { end = std::max(end, session_.steps_until_final_[port]); });
  workspace_ = session_.borrow_workspace();
  execute(main_, end);
  session_.give_back(std::move(workspace_));
}

Binding Session::Run::room_for(int slot, const TensorInfo& info) {
  for (const ChosenOutput& output : chosen_) {
    if (main_.outputs[output.port] != slot || !output.destination.present()) continue;
    check_destination(session_.outputs()[output.port], output.destination, info);
    if (can_compute_into(output)) {
      return {output.destination.with_quantization(info.quantization)};
    }
  }
  return {{info, session_.device_}, true};
}

// Kernels take an output for dense memory of the device's that nothing else uses.
bool Session::Run::can_compute_into(const ChosenOutput& output) {
  const Tensor& destination = output.destination;
  const Backend& backend = session_.device_.backend();
  const auto meets_input = [&](int slot) {
    return may_overlap(bindings_[slot].tensor, destination);
  };
  const auto meets_other = [&](const ChosenOutput& other) {
    return &other != &output && other.destination.present() &&
           may_overlap(other.destination, destination);
  };
  const auto is_kept = [&](const Stream::Link& link) {
    return main_.outputs[link.output] == main_.outputs[output.port];
  };
  const bool is_in_reach = destination.on_host() ? !backend.has_own_memory()
                                                 : destination.device_memory()->belongs_to(backend);
  return is_in_reach && destination.info().is_dense() &&
         std::none_of(main_.inputs.begin(), main_.inputs.end(), meets_input) &&
         std::none_of(chosen_.begin(), chosen_.end(), meets_other) &&
         std::none_of(links_.begin(), links_.end(), is_kept);
}

NamedTensors Session::Run::finish() {
  // All are taken before any destination is written, since that may be an input too.
  std::vector<Tensor> fed_back;
  fed_back.reserve(links_.size());
  for (const Stream::Link& link : links_) fed_back.push_back(own_output(link.output));
  for (const Variable& variable : session_.blueprint_.variables) {
    if (variable.output) fed_back.push_back(own_output(*variable.output));
  }
  const size_t count = chosen_.empty() ? session_.outputs().size() : chosen_.size();
  std::vector<Tensor> outputs;
  outputs.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    const size_t port = port_of(i);
    const auto link = std::find_if(links_.begin(), links_.end(),
                                   [&](const Stream::Link& known) { return known.output == port; });
    outputs.push_back(link == links_.end() ? result_at(i)
                                           : read_only(fed_back[link - links_.begin()]));
    if (has_destination(i)) {
      check_destination(session_.outputs()[port], chosen_[i].destination, outputs[i].info());
    }
  }
  NamedTensors results;
  for (size_t i = 0; i < count; ++i) {
    const Port& port = session_.outputs()[port_of(i)];
    results.add(port.name, deliver(i, outputs[i]), port.alias);
  }
  auto kept = fed_back.begin();
  for (Stream::Link& link : links_) link.value = std::move(*kept++);
  for (const Variable& variable : session_.blueprint_.variables) {
    if (variable.output) turn_.value().memory_of(variable).value() = std::move(*kept++);
  }
  return results;
}

Tensor Session::Run::result_at(size_t result) {
  const Tensor& computed = bindings_[main_.outputs[port_of(result)]].tensor;
  const bool is_delivered = has_destination(result) && computed.present() &&
                            is_same_tensor(computed, chosen_[result].destination);
  return is_delivered ? computed : own_output(port_of(result)).contiguous();
}

// The caller gets tensors of their own, never the model's constants or their inputs back.
Tensor Session::Run::own_output(size_t port) {
  const int slot = main_.outputs[port];
  const Binding& binding = bindings_[slot];
  if (!binding.tensor.present()) {
    invalid("the output \"{}\" is never computed", session_.blueprint_.outputs[port].name);
  }
  const void* memory = binding.tensor.on_host()
                           ? static_cast<const void*>(binding.tensor.raw_data())
                           : binding.tensor.device_memory();
  if (!binding.is_fresh || std::count(handed_over_.begin(), handed_over_.end(), memory) > 0) {
    return bindings_.on_host(slot).clone();
  }
  if (main_.outputs.size() > 1 || !links_.empty()) handed_over_.push_back(memory);
  return binding.tensor;
}

Tensor Session::Run::deliver(size_t result, const Tensor& output) const {
  const int slot = main_.outputs[port_of(result)];
  if (!has_destination(result)) {
    return stays_on_device_ ? bindings_.upload(output, slot) : bindings_.download(output, slot);
  }
  const Tensor& destination = chosen_[result].destination;
  if (!is_same_tensor(output, destination)) destination.copy_from(bindings_.download(output, slot));
  return destination;
}

NamedTensors Session::run(const NamedTensors& inputs, std::span<const ChosenOutput> chosen,
                          Stream* stream, const Hooks& hooks, std::optional<uint64_t> seed) {
  if (is_stateful() && stream == nullptr) {
    invalid(
        "the model is stateful: it keeps variables from run to run, so it needs a State. Make one "
        "with new_state(), and give it to each run of a stream as `state`");
  }
  const std::vector<const Tensor*> given = match_inputs(inputs_, inputs);
  if (shortcut_ && chosen.empty() && (stream == nullptr || !stream->has_feedback()) &&
      shortcut_->takes(given)) {
    std::optional<Stream::Turn> turn;
    Workspace workspace = borrow_workspace();
    NamedTensors results = shortcut_->run(
        given, stream != nullptr ? &turn.emplace(*stream) : nullptr, workspace, hooks);
    give_back(std::move(workspace));
    return results;
  }
  Run run(*this, chosen, stream, hooks);
  run.bind(given, seed);
  run.compute();
  return run.finish();
}

}  // namespace foveal::graph
