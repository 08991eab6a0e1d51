#pragma once

#include "graph/blueprint.hpp"
#include "import/onnx/tensors.hpp"

namespace foveal::onnx {

graph::Blueprint import_model(std::string_view content, const Source& source);

}  // namespace foveal::onnx
