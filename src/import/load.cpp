#include "core/mapped_file.hpp"
#include "core/wrong_files.hpp"
#include "foveal/model.hpp"
#include "graph/embed.hpp"
#include "graph/session.hpp"
#include "import/onnx/importer.hpp"
#include "import/tflite/importer.hpp"

namespace foveal {

namespace {

graph::Blueprint import(std::string_view content, const onnx::Source& source) {
  refuse_failed_download(content);
  graph::Blueprint blueprint = tflite::is_tflite(content) ? tflite::import_model(content)
                                                          : onnx::import_model(content, source);
  graph::check_port_count(blueprint);
  blueprint.files.insert(source.files.begin(), source.files.end());
  return blueprint;
}

graph::Blueprint import_file(const std::filesystem::path& path) {
  const MappedFile file(path);
  std::vector files = {std::filesystem::absolute(path)};
  return import(file.content(), {files, [&] { file.release_pages(); }});
}

graph::Blueprint import_content(std::span<const std::byte> content) {
  std::vector<std::filesystem::path> no_files;
  return import({reinterpret_cast<const char*>(content.data()), content.size()}, {no_files, [] {}});
}

}  // namespace

NamedValues Graph::add_model(const std::filesystem::path& path, const std::vector<Value>& inputs) {
  return in_context(path.string(), [&] { return graph::embed(import_file(path), *this, inputs); });
}

Model::Model(const std::filesystem::path& path, const Device& device)
    : session_(in_context(path.string(), [&] {
        return std::make_shared<graph::Session>(import_file(path), device);
      })) {}

Model::Model(std::span<const std::byte> content, const Device& device)
    : session_(std::make_shared<graph::Session>(import_content(content), device)) {}

}  // namespace foveal
