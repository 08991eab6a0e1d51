#pragma once

#include "opencl/recorder.hpp"

namespace foveal::opencl {

// Written by the build, which finds each function of the layer that gives such a list.
Implementations all_families();

}  // namespace foveal::opencl
