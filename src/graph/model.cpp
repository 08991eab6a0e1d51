#include "foveal/model.hpp"

// The constructors that read files are in import/load.cpp.

#include "graph/session.hpp"

namespace foveal {

std::string to_string(const Port& port) {
  if (!port.shape) return fmt::format("{} of any shape", port.type);
  std::vector<std::string> sizes;
  for (const int64_t size : *port.shape) {
    sizes.push_back(size == any_size ? "?" : std::to_string(size));
  }
  return fmt::format("{}[{}]", port.type, join(sizes));
}

Model::Model(const Graph& graph, const Device& device)
    : session_(std::make_shared<graph::Session>(graph::blueprint_of(graph), device)) {}

const std::vector<Port>& Model::inputs() const { return session_->inputs(); }
const std::vector<Port>& Model::outputs() const { return session_->outputs(); }
const std::set<std::filesystem::path>& Model::files() const { return session_->files(); }
const Device& Model::device() const { return session_->device(); }
NamedTensors Model::run(const NamedTensors& inputs, const LayerObserver& observer,
                        const Checkpoint& checkpoint) const {
  return session_->run(inputs, {observer, checkpoint});
}
MemoryUse Model::memory_use() const { return session_->memory_use(); }

}  // namespace foveal
