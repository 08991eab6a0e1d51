#pragma once

#include <vector>

#include "graph/layouts.hpp"

namespace foveal::graph {

// One block of memory for all intermediate values. Those that are never alive together overlap.
class Arena {
 public:
  // The buffers from the bottom up, as a search has placed them for some sizes.
  struct Order {
    std::vector<int> buffers;
    // The arena's size over the live peak, for those.
    double waste;
  };

  struct Sized {
    // Per buffer.
    std::vector<int64_t> offsets;
    std::vector<int64_t> sizes;
    int64_t bytes = 0;
    // The most bytes that are alive at once.
    int64_t live_peak = 0;
    std::shared_ptr<const Order> order = {};
  };

  Arena() = default;
  // No value that fits in `block_bytes` crosses a multiple of it, so that each block can be a
  // buffer. If it `overlaps`, nodes that do not depend on each other may run at the same time.
  Arena(const Ir& ir, const Placement& placement, Layouts::Builder& layouts,
        Formulas::Builder& formulas, int64_t block_bytes, bool overlaps);

  // Of a root that is neither a constant, a literal, an input nor an output.
  int buffer_of(int root) const { return buffer_of_[root]; }
  int64_t block_bytes() const { return block_bytes_; }
  // How many of the first nodes must be finished before this one begins.
  size_t prerequisites(size_t node) const {
    return prerequisites_.empty() ? node : prerequisites_[node];
  }
  // Keeps the order of `previous`, which may be null, while that wastes little.
  Sized resize(std::span<const int64_t> values, const Sized* previous) const;

 private:
  struct Buffer {
    Formulas::Index bytes;
    // The nodes from its first write to its last read.
    int first;
    int last;

    // Those that outlive so many nodes lie at the bottom and share nothing, which bounds the work.
    bool is_lasting() const { return last - first > 1024; }
  };

  int64_t first_fit(int64_t offset, int64_t bytes) const;
  std::vector<int> search(const std::vector<int64_t>& sizes) const;
  void stack(const std::vector<int>& order, Sized& sized) const;

  std::vector<Buffer> buffers_;
  std::vector<int> buffer_of_;
  std::vector<int> prerequisites_;
  size_t node_count_ = 0;
  int64_t block_bytes_ = 0;
};

}  // namespace foveal::graph
