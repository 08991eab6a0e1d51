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
  return blueprint;
}

graph::Blueprint import_file(const std::filesystem::path& path) {
  const MappedFile file(path);
  const std::filesystem::path folder = std::filesystem::absolute(path).parent_path();
  return import(file.content(), {&folder, [&] { file.release_pages(); }});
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
    : session_(std::make_shared<graph::Session>(
          import({reinterpret_cast<const char*>(content.data()), content.size()}, {nullptr, [] {}}),
          device)) {}

}  // namespace foveal
