#pragma once

#include "foveal/foveal.hpp"

namespace foveal::test {

// A chain of one-input operators from "x" to "y", on f32[2].
std::string onnx_chain(const std::vector<std::string>& operators);

// A model that gives these f32 tensors, whatever its input.
std::string onnx_giving(const NamedTensors& outputs, const Shape& input);

}  // namespace foveal::test
