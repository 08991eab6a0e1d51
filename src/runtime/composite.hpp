#pragma once

#include "core/kernel.hpp"

namespace foveal {

// A kernel that runs a composite operator's parts in turn, on the host. Views cost nothing, and
// other intermediate results go to scratch memory.
std::unique_ptr<Kernel> configure_composite(Request& request);

}  // namespace foveal
