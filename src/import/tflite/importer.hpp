#pragma once

#include <string_view>

#include "graph/blueprint.hpp"

namespace foveal::tflite {

inline bool is_tflite(std::string_view content) {
  return content.size() >= 8 && content.substr(4, 4) == "TFL3";
}

graph::Blueprint import_model(std::string_view content);

}  // namespace foveal::tflite
