// Operators on the host's own back end.
#pragma once

#include "opencl/recorder.hpp"

namespace foveal::opencl {

// Configures an operator for dense tensors like these.
Recorder::HostWork host_work(Recorder& recorder, const Op& op,
                             const std::vector<TensorInfo>& inputs,
                             const std::vector<TensorInfo>& outputs);

// Records the whole of the request's operator as a step on the host.
void leave_to_host(Recorder& recorder);

}  // namespace foveal::opencl
