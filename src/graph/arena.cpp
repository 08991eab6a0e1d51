#include "graph/arena.hpp"

#include <map>
#include <numeric>

#include "core/arithmetic.hpp"
#include "core/memory.hpp"
#include "core/strides.hpp"
#include "graph/overlap.hpp"
#include "ops/definition.hpp"

namespace foveal::graph {

namespace {

// An order that wastes so much more than it did is searched for again.
constexpr double tolerated_waste = 1.2;

// A map up to this size may still be in the workers' caches so many nodes after its last use.
constexpr int64_t max_cached_bytes = 2 << 20;
constexpr int max_idle_nodes = 16;
// It bounds the search where many values are alive.
constexpr size_t max_recent = 64;

struct Life {
  Size bytes = 0;
  int first = INT32_MAX;
  int last = -1;
};

// One per value, but empty unless it is a root in the arena.
std::vector<Life> find_lives(const Ir& ir, const Placement& placement) {
  std::vector<bool> external(ir.values.size());
  for (const auto* boundaries : {&ir.inputs, &ir.outputs}) {
    for (const Boundary& boundary : *boundaries) external[boundary.value] = true;
  }
  std::vector<Life> lives(ir.values.size());
  for (int i = 0; i < std::ssize(ir.nodes); ++i) {
    for (const auto* values : {&ir.nodes[i].inputs, &ir.nodes[i].outputs}) {
      for (const int value : *values) {
        if (value == no_value) continue;
        const int root = placement.places[value].root;
        const ValueData& data = ir.values[root];
        if (external[root] || data.constant.present() || data.is_literal()) continue;
        if (lives[root].last < 0) {
          lives[root] = {data.sizes.product() * size_of(data.example.type), i};
        }
        lives[root].last = i;
      }
    }
  }
  return lives;
}

// Lets a node write over an input that nothing reads afterwards. Returns each root's new owner.
std::vector<int> reuse_in_place(const Ir& ir, const Placement& placement, Layouts::Builder& layouts,
                                std::vector<Life>& lives) {
  std::vector<int> owners(lives.size());
  std::iota(owners.begin(), owners.end(), 0);
  for (int i = 0; i < std::ssize(ir.nodes); ++i) {
    const Node& node = ir.nodes[i];
    const int output = node.outputs[0];
    const auto owner_of = [&](int value) {
      return value == no_value ? no_value : owners[placement.places[value].root];
    };
    for (const size_t index : ops::definition_of(node.op).in_place) {
      const int input = node.inputs[index];
      if (input == no_value) continue;
      Life& life = lives[owner_of(input)];
      const bool sole = std::count_if(node.inputs.begin(), node.inputs.end(), [&](int other) {
                          return owner_of(other) == owner_of(input);
                        }) == 1;
      const bool same_view = placement.places[input].offset == 0 &&
                             placement.places[input].info == placement.places[output].info;
      if (!sole || !same_view || life.last != i || lives[output].first != i ||
          !life.bytes.is(lives[output].bytes)) {
        continue;
      }
      layouts.require_same(layouts.layout_of(input), layouts.layout_of(output));
      life.last = std::exchange(lives[output], {}).last;
      owners[output] = owner_of(input);
      break;
    }
  }
  return owners;
}

// A buffer is in use until all that touch it are sure to be finished.
void outlive_overlaps(const Placement& placement, const std::vector<int>& prerequisites,
                      std::vector<Life>& lives) {
  // Per node: the last node up to it that runs.
  std::vector<int> running(prerequisites.size());
  for (int i = 1; i < std::ssize(running); ++i) {
    running[i] = placement.is_free[i] ? running[i - 1] : i;
  }
  for (Life& life : lives) {
    if (life.last < 0) continue;
    const auto later =
        std::upper_bound(prerequisites.begin(), prerequisites.end(), running[life.last]);
    life.last = std::max(life.last, static_cast<int>(later - prerequisites.begin()) - 1);
  }
}

// Workers share out maps of one size alike. So in the memory of such a map that has just died, each
// writes to its own cache, where in any other it would take the lines from another core.
void reuse_equal_sizes(const Ir& ir, std::vector<Life>& lives, std::vector<int>& owners) {
  std::vector<int> roots;
  for (int root = 0; root < std::ssize(lives); ++root) {
    if (lives[root].last >= 0 && ir.values[root].example.bytes() <= max_cached_bytes) {
      roots.push_back(root);
    }
  }
  std::stable_sort(roots.begin(), roots.end(),
                   [&](int a, int b) { return lives[a].first < lives[b].first; });
  std::vector<int> heirs(lives.size());
  std::iota(heirs.begin(), heirs.end(), 0);
  std::vector<int> recent;
  for (const int root : roots) {
    Life& life = lives[root];
    std::erase_if(recent,
                  [&](int other) { return lives[other].last < life.first - max_idle_nodes; });
    const auto dead = std::find_if(recent.rbegin(), recent.rend(), [&](int other) {
      return lives[other].last < life.first && lives[other].bytes.is(life.bytes);
    });
    if (dead != recent.rend()) {
      heirs[root] = *dead;
      lives[*dead].last = std::exchange(life, {}).last;
    } else if (recent.size() < max_recent) {
      recent.push_back(root);
    }
  }
  for (int& owner : owners) owner = heirs[owner];
}

}  // namespace

Arena::Arena(const Ir& ir, const Placement& placement, Layouts::Builder& layouts,
             Formulas::Builder& formulas, int64_t block_bytes, bool overlaps)
    : node_count_(ir.nodes.size()), block_bytes_(block_bytes) {
  std::vector<Life> lives = find_lives(ir, placement);
  std::vector<int> owners = reuse_in_place(ir, placement, layouts, lives);
  if (overlaps) {
    prerequisites_ = find_prerequisites(ir, placement, owners);
    outlive_overlaps(placement, prerequisites_, lives);
    reuse_equal_sizes(ir, lives, owners);
  }
  for (const auto& [bytes, first, last] : lives) {
    buffer_of_.push_back(last < 0 ? -1 : static_cast<int>(buffers_.size()));
    if (last >= 0) buffers_.push_back({formulas.add(bytes), first, last});
  }
  for (size_t value = 0; value < owners.size(); ++value) {
    buffer_of_[value] = buffer_of_[owners[value]];
  }
}

int64_t Arena::first_fit(int64_t offset, int64_t bytes) const {
  if (offset <= block_bytes_ - bytes) return offset;
  return bytes > block_bytes_ - offset % block_bytes_ ? round_up(offset, block_bytes_) : offset;
}

// Puts each buffer, largest first, at the lowest offset that is free throughout its life.
std::vector<int> Arena::search(const std::vector<int64_t>& sizes) const {
  std::vector<int> order(buffers_.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return sizes[a] > sizes[b]; });
  // For each bucket of so many nodes, the buffers that begin in it, and those that live on into it.
  constexpr int bucket = 32;
  std::map<int, std::vector<int>> begun;
  std::map<int, std::vector<int>> carried;
  std::vector<int64_t> offsets(buffers_.size(), -1);
  const auto is_lower = [&](int a, int b) { return offsets[a] < offsets[b]; };
  for (const int index : order) {
    const Buffer& buffer = buffers_[index];
    if (buffer.is_lasting()) continue;
    std::vector<int> near = carried[buffer.first / bucket];
    for (int i = buffer.first / bucket; i <= buffer.last / bucket; ++i) {
      near.insert(near.end(), begun[i].begin(), begun[i].end());
      (i == buffer.first / bucket ? begun : carried)[i].push_back(index);
    }
    std::sort(near.begin(), near.end(), is_lower);
    int64_t offset = 0;
    for (const int other : near) {
      if (buffers_[other].last < buffer.first || buffer.last < buffers_[other].first) continue;
      if (offsets[other] >= offset + sizes[index]) break;
      offset = first_fit(std::max(offset, offsets[other] + sizes[other]), sizes[index]);
    }
    offsets[index] = offset;
  }
  std::stable_sort(order.begin(), order.end(), is_lower);
  return order;
}

// Puts each buffer on top of those before it that it meets in time.
void Arena::stack(const std::vector<int>& order, Sized& sized) const {
  std::vector<int64_t> heights(node_count_);
  int64_t floor = 0;
  sized.bytes = 0;
  for (const int index : order) {
    const Buffer& buffer = buffers_[index];
    const auto first = heights.begin() + buffer.first;
    const auto last = buffer.is_lasting() ? first : heights.begin() + buffer.last + 1;
    int64_t lowest = floor;
    for (auto height = first; height != last; ++height) lowest = std::max(lowest, *height);
    sized.offsets[index] = first_fit(lowest, sized.sizes[index]);
    const int64_t top = checked_add(sized.offsets[index], sized.sizes[index]);
    std::fill(first, last, top);
    if (buffer.is_lasting()) floor = top;
    sized.bytes = std::max(sized.bytes, top);
  }
}

Arena::Sized Arena::resize(std::span<const int64_t> values, const Sized* previous) const {
  Sized sized{std::vector<int64_t>(buffers_.size()), std::vector<int64_t>(buffers_.size())};
  std::vector<int64_t> changes(node_count_ + 1);
  for (size_t i = 0; i < buffers_.size(); ++i) {
    sized.sizes[i] = round_up(values[buffers_[i].bytes], cache_line);
    changes[buffers_[i].first] += sized.sizes[i];
    changes[buffers_[i].last + 1] -= sized.sizes[i];
  }
  int64_t live = 0;
  for (const int64_t change : changes) sized.live_peak = std::max(sized.live_peak, live += change);
  const auto waste = [&] {
    return static_cast<double>(sized.bytes + 1) / static_cast<double>(sized.live_peak + 1);
  };
  if (previous != nullptr) {
    sized.order = previous->order;
    stack(sized.order->buffers, sized);
    if (waste() <= tolerated_waste * sized.order->waste) return sized;
  }
  std::vector<int> order = search(sized.sizes);
  stack(order, sized);
  sized.order = std::make_shared<const Order>(Order{std::move(order), waste()});
  return sized;
}

}  // namespace foveal::graph
