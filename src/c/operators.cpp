#include <bit>

#include "c/ops.hpp"
#include "c/values.hpp"

using namespace foveal;
using namespace foveal::c;

// NOLINTNEXTLINE(readability-identifier-naming)
struct foveal_operator {
  Operator configured;
  size_t output_count;
  // Room for a run's tensors, which the operator takes side by side. It is empty between runs.
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
};

namespace {

// A null one is left out, which the operator refuses unless it is optional.
void append_tensors(foveal_tensor* const* handles, size_t count, std::string_view argument,
                    std::vector<Tensor>& tensors) {
  const std::span all = required_array(handles, count, argument);
  tensors.reserve(count);
  for (const foveal_tensor* handle : all) {
    if (handle == nullptr) {
      tensors.emplace_back();
    } else {
      tensors.push_back(handle->tensor);
    }
  }
}

std::vector<Tensor> tensors_of(foveal_tensor* const* handles, size_t count,
                               std::string_view argument) {
  std::vector<Tensor> tensors;
  append_tensors(handles, count, argument, tensors);
  return tensors;
}

// Copies them into `room`, unless there is just one.
std::span<const Tensor> side_by_side(foveal_tensor* const* handles, size_t count,
                                     std::string_view argument, std::vector<Tensor>& room) {
  if (count == 1 && required(handles, argument) != nullptr) return {&handles[0]->tensor, 1};
  append_tensors(handles, count, argument, room);
  return room;
}

// As create(), for the several tensors that `make` returns.
template <class Make>
foveal_status create_outputs(foveal_tensor** outputs, size_t count, const Make& make) {
  const foveal_status of_array = guarded([&] { required_array(outputs, count, "outputs"); });
  if (of_array != FOVEAL_OK) return of_array;
  const foveal_status status = guarded([&] {
    std::vector<std::unique_ptr<foveal_tensor>> handles;
    for (Tensor& tensor : make()) {
      handles.push_back(std::make_unique<foveal_tensor>(foveal_tensor{std::move(tensor)}));
    }
    expect(count == handles.size(), "number of outputs", handles.size(), count);
    for (size_t i = 0; i < count; ++i) outputs[i] = handles[i].release();
  });
  if (status != FOVEAL_OK) std::fill_n(outputs, count, nullptr);
  return status;
}

std::vector<Argument> arguments_for(const std::vector<Tensor>& tensors, uint64_t constants = 0) {
  if (std::cmp_greater(std::bit_width(constants), tensors.size())) {
    invalid("constants: {:#x} has a bit past those of the {} inputs", constants, tensors.size());
  }
  std::vector<Argument> arguments;
  for (const Tensor& tensor : tensors) {
    arguments.push_back((constants & 1) != 0 ? constant(tensor) : Argument(tensor));
    constants >>= 1;
  }
  return arguments;
}

}  // namespace

foveal_status foveal_compute(const foveal_op* op, const foveal_device* device,
                             foveal_tensor* const* inputs, size_t input_count,
                             foveal_tensor** outputs, size_t output_count) {
  return create_outputs(outputs, output_count, [&] {
    return compute(required(op, "op").op, tensors_of(inputs, input_count, "inputs"),
                   device_of(device));
  });
}

foveal_status foveal_compute_into(const foveal_op* op, const foveal_device* device,
                                  foveal_tensor* const* inputs, size_t input_count,
                                  foveal_tensor* const* outputs, size_t output_count) {
  return guarded([&] {
    compute_into(required(op, "op").op, tensors_of(inputs, input_count, "inputs"),
                 tensors_of(outputs, output_count, "outputs"), device_of(device));
  });
}

foveal_status foveal_operator_create(const foveal_op* op, const foveal_device* device,
                                     foveal_tensor* const* inputs, size_t input_count,
                                     uint64_t constants, foveal_tensor* const* outputs,
                                     size_t output_count, foveal_operator** configured) {
  return create(configured, [&] {
    foveal_operator made{Operator(
        required(op, "op").op, arguments_for(tensors_of(inputs, input_count, "inputs"), constants),
        device_of(device), arguments_for(tensors_of(outputs, output_count, "outputs")))};
    made.output_count = output_count > 0 ? output_count : made.configured.make_outputs().size();
    made.inputs.reserve(std::max(input_count, op->inputs.size()));
    made.outputs.reserve(made.output_count);
    return made;
  });
}

void foveal_operator_free(foveal_operator* configured) { delete configured; }

foveal_status foveal_operator_output_count(const foveal_operator* configured, size_t* count) {
  return Results(count).from([&] { return required(configured, "operator").output_count; });
}

foveal_status foveal_operator_make_outputs(const foveal_operator* configured,
                                           foveal_tensor** outputs, size_t output_count) {
  return create_outputs(outputs, output_count,
                        [&] { return required(configured, "operator").configured.make_outputs(); });
}

foveal_status foveal_operator_run(foveal_operator* configured, foveal_tensor* const* inputs,
                                  size_t input_count, foveal_tensor* const* outputs,
                                  size_t output_count) {
  const foveal_status status = guarded([&] {
    foveal_operator& own = required(configured, "operator");
    own.configured.run(side_by_side(inputs, input_count, "inputs", own.inputs),
                       side_by_side(outputs, output_count, "outputs", own.outputs));
  });
  if (configured != nullptr) {
    configured->inputs.clear();
    configured->outputs.clear();
  }
  return status;
}
