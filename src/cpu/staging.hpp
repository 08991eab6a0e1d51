#pragma once

// A kernel need not handle every type and stride. While it is configured it restates an argument in
// the form that it wants, and staging then copies between the caller's view and scratch memory.
// In a graph the layouts already fit, and nothing is copied.

#include "core/backend.hpp"
#include "core/strides.hpp"

namespace foveal::cpu {

// Each leaves alone an argument that is absent or already in that form.
void want_type(Argument& argument, DataType type);
void want_f32(Argument& argument);
void want_order(Argument& argument, const Dims& order);
void want_dense(Argument& argument);
void want_contiguous_axis(Argument& argument, int axis);

std::unique_ptr<Kernel> configure_with_staging(const Implementation& chosen, Request& request);

// A constant in the form of `wanted`, which is itself if it already has that form.
Tensor restated(const Request& request, const Tensor& constant, const TensorInfo& wanted);

}  // namespace foveal::cpu
