// Functions of the elements of arrays that broadcast to the result.
#pragma once

#include "opencl/recorder.hpp"

namespace foveal::opencl {

void transform(Recorder& recorder, const Unary& function, const Array& x, const Array& out);
void combine(Recorder& recorder, const Binary& function, const Array& a, const Array& b,
             const Array& out);

// For the kernels of kernels/elementwise.cl.
std::string elementwise_defines(const Array& x, const Array& out);

}  // namespace foveal::opencl
