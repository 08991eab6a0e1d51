#include "opencl/engines/host.hpp"

#include "core/memory.hpp"
#include "opencl/engines/copy.hpp"

namespace foveal::opencl {

Recorder::HostWork host_work(Recorder& recorder, const Op& op,
                             const std::vector<TensorInfo>& inputs,
                             const std::vector<TensorInfo>& outputs) {
  Backend& host = recorder.backend().host();
  Request request{op,
                  {inputs.begin(), inputs.end()},
                  {outputs.begin(), outputs.end()},
                  host,
                  recorder.request().weights};
  const std::shared_ptr<const Kernel> kernel = host.configure(*host.choose(request), request);
  return [kernel, &host](const std::vector<Tensor>& given, const std::vector<Tensor>& results) {
    std::vector<Operand> operands;
    for (const auto* tensors : {&given, &results}) {
      std::transform(tensors->begin(), tensors->end(), std::back_inserter(operands), Operand::of);
    }
    const std::span all(operands);
    kernel->run({all.first(given.size()), all.last(results.size()),
                 kernel->scratch_at(allocate(kernel->scratch_bytes()).get()), host.executor()});
  };
}

void leave_to_host(Recorder& recorder) {
  const Request& request = recorder.request();
  std::vector<Array> inputs;
  std::vector<Array> outputs;
  while (inputs.size() < request.inputs.size()) {
    const Array input = recorder.input(inputs.size());
    inputs.push_back(!input.present() || input.is_dense() ? input
                                                          : staged(recorder, input, input.dense()));
  }
  while (outputs.size() < request.outputs.size()) {
    const Array output = recorder.output(outputs.size());
    outputs.push_back(output.is_dense() ? output : staged_result(recorder, output, output.dense()));
  }
  recorder.on_host(inputs, outputs,
                   host_work(recorder, request.op, {inputs.begin(), inputs.end()},
                             {outputs.begin(), outputs.end()}));
}

}  // namespace foveal::opencl
