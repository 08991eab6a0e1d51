#include "core/mapped_file.hpp"
#include "core/wrong_files.hpp"
#include "foveal/model.hpp"
#include "graph/embed.hpp"
#include "graph/session.hpp"
#include "import/onnx/importer.hpp"
#include "import/tflite/importer.hpp"

namespace foveal {

namespace {

graph::Blueprint import(std::string_view content, const onnx::Source& source,
                        std::string_view signature) {
  refuse_failed_download(content);
  if (!signature.empty() && !tflite::is_tflite(content)) {
    invalid("the model has no signature \"{}\": only TFLite files have any", signature);
  }
  graph::Blueprint blueprint = tflite::is_tflite(content) ? tflite::import_model(content, signature)
                                                          : onnx::import_model(content, source);
  graph::check_port_count(blueprint);
  blueprint.files.insert(source.files.begin(), source.files.end());
  return blueprint;
}

graph::Blueprint import_file(const std::filesystem::path& path, std::string_view signature) {
  const MappedFile file(path);
  std::vector files = {std::filesystem::absolute(path)};
  return import(file.content(), {files, [&] { file.release_pages(); }}, signature);
}

graph::Blueprint import_content(std::span<const std::byte> content, std::string_view signature) {
  std::vector<std::filesystem::path> no_files;
  return import({reinterpret_cast<const char*>(content.data()), content.size()}, {no_files, [] {}},
                signature);
}

}  // namespace

NamedValues Graph::add_model(const std::filesystem::path& path, const std::vector<Value>& inputs) {
  return in_context(path.string(), [&] {
    const graph::Blueprint blueprint = import_file(path, {});
    if (!blueprint.variables.empty() || blueprint.seeds_input) {
      unsupported("it has variables or draws random numbers, so it must run as a Model of its own");
    }
    return graph::embed(blueprint, *this, inputs);
  });
}

Model::Model(const std::filesystem::path& path, const Device& device, std::string_view signature)
    : session_(in_context(path.string(), [&] {
        return std::make_shared<graph::Session>(import_file(path, signature), device);
      })) {}

Model::Model(std::span<const std::byte> content, const Device& device, std::string_view signature)
    : session_(std::make_shared<graph::Session>(import_content(content, signature), device)) {}

}  // namespace foveal
