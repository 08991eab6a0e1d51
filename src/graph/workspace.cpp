#include "graph/workspace.hpp"

#include <numeric>
#include <utility>

namespace foveal::graph {

namespace {

// New memory costs a page fault for each page, so sizes that merely vary must not cause that.
constexpr int64_t tolerated_ratio = 4;
constexpr int64_t tolerated_bytes = int64_t{16} << 20;
constexpr int tolerated_runs = 2;

// A decoder needs a little more for each token.
int64_t with_headroom(int64_t held, int64_t needed) { return std::max(needed, held + held / 4); }

}  // namespace

bool Workspace::finish_run() {
  int64_t held = host_bytes_;
  for (const Block& block : blocks_) held += block.bytes;
  const bool is_small = held > tolerated_ratio * std::exchange(needed_bytes_, 0) + tolerated_bytes;
  small_runs_ = is_small ? small_runs_ + 1 : 0;
  if (small_runs_ <= tolerated_runs) return true;
  discard_pages(host_.get(), host_bytes_);
  return false;
}

void Workspace::reserve(Backend& backend, int64_t host_bytes, std::span<const int64_t> blocks) {
  needed_bytes_ =
      std::max(needed_bytes_, std::accumulate(blocks.begin(), blocks.end(), host_bytes));
  // The old memory goes first, so that both never count at once.
  if (host_bytes_ < host_bytes) {
    host_.reset();
    const int64_t bytes = with_headroom(std::exchange(host_bytes_, -1), host_bytes);
    host_ = allocate(bytes);
    host_bytes_ = bytes;
  }
  blocks_.resize(std::max(blocks_.size(), blocks.size()));
  for (size_t i = 0; i < blocks.size(); ++i) {
    if (blocks_[i].bytes >= blocks[i]) continue;
    const int64_t roomy = with_headroom(std::exchange(blocks_[i], {}).bytes, blocks[i]);
    const int64_t bytes = roomy <= backend.max_allocation() ? roomy : blocks[i];
    blocks_[i] = {backend.allocate(bytes), bytes};
  }
  if (!fault_log_) fault_log_ = backend.make_fault_log();
}

}  // namespace foveal::graph
