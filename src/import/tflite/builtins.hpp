#pragma once

#include <string>

namespace foveal::tflite {

// What TFLite's schema calls the built-in operator of this number, as in "CONV_2D".
std::string builtin_name(int code);

}  // namespace foveal::tflite
