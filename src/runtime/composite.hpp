#pragma once

#include "core/kernel.hpp"

namespace foveal {

// A kernel that runs a composite operator's parts in turn. Views cost nothing, and other
// intermediate results go to scratch memory, or on a device to buffers of their own.
std::unique_ptr<Kernel> configure_composite(Request& request);

}  // namespace foveal
