#pragma once

// Operators that run another one in some other arithmetic, as Quantized does. Their inputs begin as
// its do, and their result has its shape.

#include "foveal/ops/elementwise.hpp"
#include "ops/definition.hpp"

namespace foveal::ops {

// A convolution, a deconvolution or a matmul.
bool is_product(const Op& op);
const Activation& activation_of(const Op& product);
Op with_activation(const Op& product, const Activation& activation);

// What an operator wraps. One that wraps nothing is itself.
const Op& wrapped(const Op& op);
// The same wrapper around another operator.
Op rewrapped(const Op& op, const Op& inner);

// For their definitions.
int64_t wrapped_flops(const Op& op, Inputs inputs, const Shape& output);
SizeOptions wrapped_size_options();
// These two are for a product, and look at x and the weights alone.
TensorInfo wrapped_result(const Op& op, Inputs inputs);
std::vector<Sizes> wrapped_sizes(const Op& op, const SizedNode& node);

}  // namespace foveal::ops
