#pragma once

#include <string_view>

#include "graph/blueprint.hpp"

namespace foveal::tflite {

inline bool is_tflite(std::string_view content) {
  return content.size() >= 8 && content.substr(4, 4) == "TFL3";
}

// An empty signature stands for the default one.
graph::Blueprint import_model(std::string_view content, std::string_view signature);

}  // namespace foveal::tflite
