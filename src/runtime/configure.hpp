#pragma once

#include "core/backend.hpp"

namespace foveal {

// The first of the back end's implementations that accepts a request. Throws if none does.
const Implementation& choose_implementation(const Request& request);

struct ConfiguredKernel {
  std::string_view op;
  std::string_view name;
  // Null if the outputs are empty.
  std::unique_ptr<const Kernel> kernel;

  int64_t scratch_bytes() const { return kernel ? kernel->scratch_bytes() : 0; }
  ScratchMemory scratch_at(std::byte* piece) const {
    return kernel ? kernel->scratch_at(piece) : ScratchMemory();
  }
  bool logs_faults() const { return kernel && kernel->logs_faults(); }
  void run(const RunContext& context) const {
    if (kernel) in_context(op, [&] { kernel->run(context); });
  }
};

// Afterwards, the request's inputs that the kernel will not read are no longer present().
ConfiguredKernel configure(Request& request);

}  // namespace foveal
