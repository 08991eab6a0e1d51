#pragma once

#include "import/onnx/call.hpp"

namespace foveal::onnx {

// If the node draws random numbers, gives its step the run's seeds as a last input.
void supply_seeds(NodeSettings& node, graph::Step& step, graph::Blueprint& blueprint);

}  // namespace foveal::onnx
