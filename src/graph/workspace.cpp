#include "graph/workspace.hpp"

namespace foveal::graph {

void Workspace::reserve(Backend& backend, int64_t host_bytes, std::span<const int64_t> blocks) {
  // The old memory goes first, so that both never count at once.
  if (host_bytes_ < host_bytes) {
    host_.reset();
    host_ = allocate(host_bytes);
    host_bytes_ = host_bytes;
  }
  blocks_.resize(std::max(blocks_.size(), blocks.size()));
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (blocks_[i].bytes >= blocks[i]) continue;
    blocks_[i] = {};
    blocks_[i] = {backend.allocate(blocks[i]), blocks[i]};
  }
  if (!fault_log_) fault_log_ = backend.make_fault_log();
}

}  // namespace foveal::graph
