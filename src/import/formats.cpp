#include "foveal/formats.hpp"

#include "import/onnx/call.hpp"
#include "import/tflite/call.hpp"

namespace foveal {

namespace {

template <class Converter>
std::vector<std::string> sorted_names(const std::vector<Converter>& converters) {
  std::vector<std::string> names;
  names.reserve(converters.size());
  for (const Converter& converter : converters) names.emplace_back(converter.name);
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace

std::vector<std::string> onnx_operators() { return sorted_names(onnx::all_families()); }
std::vector<std::string> tflite_operators() { return sorted_names(tflite::all_families()); }

}  // namespace foveal
