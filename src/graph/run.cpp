// One run of a session: binds the inputs, goes through the stages, and hands over the outputs.

#include <chrono>

#include "core/strides.hpp"
#include "graph/session.hpp"

namespace foveal::graph {

class Session::Run {
 public:
  Run(Session& session, std::span<const ChosenOutput> chosen, Stream* stream, const Hooks& hooks)
      : session_(session), chosen_(chosen), hooks_(hooks), bindings_(session.slot_names_.size()) {
    if (stream != nullptr) links_ = turn_.emplace(*stream).links();
  }

  void bind(const NamedTensors& inputs) {
    const std::vector<const Tensor*> given = match_inputs(session_.inputs_, inputs);
    const auto first = std::find_if(given.begin(), given.end(), std::identity());
    stays_on_device_ = first != given.end() && !(*first)->on_host();
    for (const Stream::Link& link : links_) {
      if (given[link.input] != nullptr) continue;
      bind_input(link.input, link.value.present() ? link.value : turn_->first_value(link, given));
    }
    for (size_t i = 0; i < given.size(); ++i) {
      if (given[i] != nullptr) bind_input(i, *given[i]);
      if (!bindings_[session_.input_slots_[i]].tensor.present()) {
        invalid("the input \"{}\" is missing", session_.inputs_[i].name);
      }
    }
  }

  void compute() {
    size_t end = chosen_.empty() ? session_.step_count_ : 0;
    for_each_wanted([&](size_t port) { end = std::max(end, session_.steps_until_final_[port]); });
    Workspace workspace = session_.borrow_workspace();
    size_t position = 0;
    int64_t trips = 0;
    do {
      if (hooks_.checkpoint) hooks_.checkpoint();
      const std::shared_ptr<const Stage> stage = session_.stage_for(position, bindings_);
      check_trip_count(trips += stage->links.trips);
      position = stage->links.end;
      // What the later stages will read is known only once they are traced.
      run_stage(*stage, position >= end ? wanted_of(*stage) : Selection(), workspace);
    } while (position < end);
    session_.give_back(std::move(workspace));
  }

  NamedTensors finish() {
    // All are taken before any destination is written, since that may be an input too.
    std::vector<Tensor> fed_back;
    for (const Stream::Link& link : links_) fed_back.push_back(own_output(link.output));
    std::vector<Tensor> outputs;
    const size_t count = chosen_.empty() ? session_.outputs_.size() : chosen_.size();
    for (size_t i = 0; i < count; ++i) {
      const size_t port = port_of(i);
      const auto link = std::find_if(links_.begin(), links_.end(), [&](const Stream::Link& known) {
        return known.output == port;
      });
      outputs.push_back(link == links_.end() ? own_output(port)
                                             : read_only(fed_back[link - links_.begin()]));
      if (has_destination(i)) {
        check_destination(session_.outputs_[port], chosen_[i].destination, outputs[i].info());
      }
    }
    NamedTensors results;
    for (size_t i = 0; i < count; ++i) {
      const Port& port = session_.outputs_[port_of(i)];
      results.add(port.name, deliver(i, outputs[i]), port.alias);
    }
    for (size_t i = 0; i < links_.size(); ++i) links_[i].value = std::move(fed_back[i]);
    return results;
  }

 private:
  using Clock = std::chrono::steady_clock;

  // These two take the place of a result among those that are returned.
  size_t port_of(size_t result) const { return chosen_.empty() ? result : chosen_[result].port; }
  bool has_destination(size_t result) const {
    return !chosen_.empty() && chosen_[result].destination.present();
  }

  void for_each_wanted(FunctionRef<void(size_t port)> visit) const {
    for (const ChosenOutput& output : chosen_) visit(output.port);
    for (const Stream::Link& link : links_) visit(link.output);
  }

  Selection wanted_of(const Stage& stage) const {
    if (chosen_.empty()) return {};
    const std::vector<int>& slots = stage.links.output_slots;
    Selection wanted(slots.size());
    for_each_wanted([&](size_t port) {
      const auto found = std::find(slots.begin(), slots.end(), session_.output_slots_[port]);
      if (found != slots.end()) wanted[found - slots.begin()] = true;
    });
    return wanted;
  }

  void bind_input(size_t index, const Tensor& given) {
    const Port& port = session_.inputs_[index];
    check_input(port, given.info());
    const Tensor dense = (given.on_host() ? given.contiguous() : given.to(session_.device_))
                             .with_quantization(port.quantization);
    bindings_[session_.input_slots_[index]] = {dense.info().dense(), dense};
  }

  void run_stage(const Stage& stage, const Selection& wanted, Workspace& workspace) {
    for (const Guard& guard : stage.links.guards) {
      const Tensor& fetched = bindings_[guard.slot].fetched;
      if (guard.contents.present() && fetched.present()) {
        report_transfer("download", guard.slot, fetched, Clock::now());
      }
    }
    std::vector<Operand> inputs;
    for (const int slot : stage.links.input_slots) {
      Binding& binding = bindings_[slot];
      if (binding.tensor.on_host() && has_own_memory()) {
        binding.fetched = binding.tensor;
        binding.tensor = upload(binding.fetched, slot);
      }
      inputs.push_back(Operand::of(binding.tensor));
    }
    std::vector<Tensor> results;
    std::vector<Operand> outputs;
    results.reserve(stage.links.output_slots.size());
    for (const TensorInfo& info : stage.program.output_infos()) {
      results.push_back(room_for(stage.links.output_slots[results.size()], info));
      outputs.push_back(Operand::of(results.back()));
    }
    stage.program.run(std::move(inputs), outputs, wanted, workspace, hooks_);
    // Not before, since in a loop they replace the inputs.
    for (size_t i = 0; i < results.size(); ++i) {
      bindings_[stage.links.output_slots[i]] = {stage.program.output_infos()[i],
                                                std::move(results[i])};
    }
    for (const auto& [slot, constant] : stage.links.folded_outputs) {
      bindings_[slot] = {constant.info().dense(), constant, true};
    }
  }

  Tensor room_for(int slot, const TensorInfo& info) const {
    for (const ChosenOutput& output : chosen_) {
      if (session_.output_slots_[output.port] != slot || !output.destination.present()) continue;
      check_destination(session_.outputs_[output.port], output.destination, info);
      if (can_compute_into(output)) return output.destination.with_quantization(info.quantization);
    }
    return {info, session_.device_};
  }

  // Kernels take an output for dense memory of the device's that nothing else uses.
  bool can_compute_into(const ChosenOutput& output) const {
    const Tensor& destination = output.destination;
    const auto meets_input = [&](int slot) {
      return may_overlap(bindings_[slot].tensor, destination);
    };
    const auto meets_other = [&](const ChosenOutput& other) {
      return &other != &output && other.destination.present() &&
             may_overlap(other.destination, destination);
    };
    const auto is_kept = [&](const Stream::Link& link) {
      return session_.output_slots_[link.output] == session_.output_slots_[output.port];
    };
    const bool is_in_reach =
        destination.on_host() ? !has_own_memory()
                              : destination.device_memory()->belongs_to(session_.device_.backend());
    return is_in_reach && destination.info().is_dense() &&
           std::none_of(session_.input_slots_.begin(), session_.input_slots_.end(), meets_input) &&
           std::none_of(chosen_.begin(), chosen_.end(), meets_other) &&
           std::none_of(links_.begin(), links_.end(), is_kept);
  }

  // The caller gets tensors of their own, never the model's constants or their inputs back.
  Tensor own_output(size_t port) {
    const int slot = session_.output_slots_[port];
    Binding& binding = bindings_[slot];
    if (!binding.tensor.present()) {
      invalid("the output \"{}\" is never computed", session_.outputs_[port].name);
    }
    const bool is_input =
        std::count(session_.input_slots_.begin(), session_.input_slots_.end(), slot) > 0;
    const bool is_taken = std::exchange(binding.is_handed_over, true);
    return binding.folded || is_input || is_taken ? binding.on_host().clone() : binding.tensor;
  }

  Tensor deliver(size_t result, const Tensor& output) const {
    const int slot = session_.output_slots_[port_of(result)];
    if (!has_destination(result)) {
      return stays_on_device_ ? upload(output, slot) : download(output, slot);
    }
    const Tensor& destination = chosen_[result].destination;
    if (!is_same(output, destination)) destination.copy_from(download(output, slot));
    return destination;
  }

  // Of two tensors of one shape.
  static bool is_same(const Tensor& a, const Tensor& b) {
    return a.device_memory() == b.device_memory() &&
           (!a.on_host() || (a.raw_data() == b.raw_data() && b.info().is_dense()));
  }

  // Nothing writes a device's memory unless it is asked to.
  static Tensor read_only(const Tensor& tensor) {
    return tensor.on_host()
               ? Tensor::view(tensor.info(), static_cast<const void*>(tensor.raw_data()),
                              tensor.owner())
               : tensor;
  }

  bool has_own_memory() const { return session_.device_.backend().has_own_memory(); }

  // These two tell the observer of each copy between the host and the device.

  Tensor upload(const Tensor& tensor, int slot) const {
    if (!tensor.on_host() || !has_own_memory()) return tensor;
    const Clock::time_point start = Clock::now();
    Tensor copy = tensor.to(session_.device_);
    report_transfer("upload", slot, tensor, start);
    return copy;
  }

  Tensor download(const Tensor& tensor, int slot) const {
    if (tensor.on_host()) return tensor;
    const Clock::time_point start = Clock::now();
    Tensor copy = tensor.to_host();
    report_transfer("download", slot, copy, start);
    return copy;
  }

  void report_transfer(const char* op, int slot, const Tensor& host_copy,
                       Clock::time_point start) const {
    if (!hooks_.observer) return;
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    const std::string& name = session_.slot_names_[slot];
    hooks_.observer({name, op, "transfer", {name}, {{name, host_copy}}, 0, seconds});
  }

  Session& session_;
  std::span<const ChosenOutput> chosen_;
  const Hooks& hooks_;
  std::vector<Binding> bindings_;
  std::optional<Stream::Turn> turn_;
  std::span<Stream::Link> links_;
  bool stays_on_device_ = false;
};

NamedTensors Session::run(const NamedTensors& inputs, std::span<const ChosenOutput> chosen,
                          Stream* stream, const Hooks& hooks) {
  Run run(*this, chosen, stream, hooks);
  run.bind(inputs);
  run.compute();
  return run.finish();
}

}  // namespace foveal::graph
