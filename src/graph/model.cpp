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
const std::map<std::string, std::string>& Model::metadata() const { return session_->metadata(); }
const std::vector<std::string>& Model::signatures() const { return session_->signatures(); }
const std::string& Model::signature() const { return session_->signature(); }
bool Model::is_stateful() const { return session_->is_stateful(); }

NamedTensors Model::run(const NamedTensors& inputs, const RunOptions& options) const {
  graph::Stream* stream = options.state ? options.state->stream_.get() : nullptr;
  if (stream != nullptr && !stream->serves(*session_)) invalid("state: it is another model's");
  return session_->run(inputs, graph::choose_outputs(outputs(), options), stream,
                       {options.observer, options.checkpoint}, options.seed);
}

State Model::new_state(const Feedback& feedback) const {
  return State(std::make_shared<graph::Stream>(session_, feedback));
}

void State::reset() const { stream_->reset(); }

MemoryUse Model::memory_use() const { return session_->memory_use(); }

}  // namespace foveal
