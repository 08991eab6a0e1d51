#pragma once

#include <string>
#include <vector>

#include "foveal/export.hpp"

namespace foveal {

/// The operators that a Model's ONNX file may have, in order. One of another domain than the
/// standard's is named as in "com.microsoft.FusedConv".
FOVEAL_API std::vector<std::string> onnx_operators();

/// The same for a TFLite file. A custom operator's name follows "CUSTOM ".
FOVEAL_API std::vector<std::string> tflite_operators();

}  // namespace foveal
