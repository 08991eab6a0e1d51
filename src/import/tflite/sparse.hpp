#pragma once

#include "foveal/tensor.hpp"
#include "import/tflite/flatbuffer.hpp"

namespace foveal::tflite {

// Weights that are stored without their zeros, with those put back.
Tensor densified(const Table& sparsity, const TensorInfo& info, std::string_view values);

}  // namespace foveal::tflite
