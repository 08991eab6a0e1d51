#include "graph/arena.hpp"

#include <map>
#include <numeric>

#include "core/arithmetic.hpp"
#include "core/memory.hpp"
#include "core/strides.hpp"
#include "ops/definition.hpp"

namespace foveal::graph {

namespace {

struct Buffer {
  int64_t bytes = 0;
  // The nodes from its first write to its last read.
  int first = INT32_MAX;
  int last = -1;
  int64_t offset = 0;
};

// One per value, but empty unless it is a root in the arena.
std::vector<Buffer> find_lifetimes(const Ir& ir, const Placement& placement) {
  std::vector<bool> external(ir.values.size());
  for (const auto* boundaries : {&ir.inputs, &ir.outputs}) {
    for (const Boundary& boundary : *boundaries) external[boundary.value] = true;
  }
  std::vector<Buffer> buffers(ir.values.size());
  for (int i = 0; i < std::ssize(ir.nodes); ++i) {
    for (const auto* values : {&ir.nodes[i].inputs, &ir.nodes[i].outputs}) {
      for (const int value : *values) {
        const int root = value == no_value ? no_value : placement.places[value].root;
        if (root == no_value || external[root] || ir.values[root].constant.present()) continue;
        buffers[root] = {round_up(ir.values[root].info.bytes(), cache_line),
                         std::min(buffers[root].first, i), i};
      }
    }
  }
  return buffers;
}

// Lets a node write over an input that nothing reads afterwards. Returns each buffer's new owner.
std::vector<int> reuse_in_place(const Ir& ir, const Placement& placement,
                                std::vector<Buffer>& buffers) {
  std::vector<int> owners(buffers.size());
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
      Buffer& buffer = buffers[owner_of(input)];
      const bool sole = std::count_if(node.inputs.begin(), node.inputs.end(), [&](int other) {
                          return owner_of(other) == owner_of(input);
                        }) == 1;
      const bool same_view = placement.places[input].offset == 0 &&
                             placement.places[input].info == placement.places[output].info;
      if (!sole || !same_view || buffer.last != i || buffer.bytes == 0 ||
          buffer.bytes != buffers[output].bytes) {
        continue;
      }
      buffer.last = std::exchange(buffers[output], {}).last;
      owners[output] = owner_of(input);
      break;
    }
  }
  return owners;
}

// Puts each buffer, in the given order, at the lowest offset that is free throughout its life.
int64_t assign_offsets(const std::vector<Buffer*>& order, int64_t block_bytes) {
  // For each bucket of so many nodes, the buffers that begin in it, and those that live on into
  // it.
  constexpr int bucket = 32;
  std::map<int, std::vector<const Buffer*>> begun;
  std::map<int, std::vector<const Buffer*>> carried;
  // Those that outlive so many nodes come first and share nothing, which bounds the search.
  constexpr int long_life = 1024;
  const auto is_lasting = [](const Buffer* buffer) {
    return buffer->last - buffer->first > long_life;
  };
  const auto place_from = [&](Buffer& buffer, int64_t offset) {
    buffer.offset =
        buffer.bytes > block_bytes - offset % block_bytes ? round_up(offset, block_bytes) : offset;
  };
  int64_t total = 0;
  for (Buffer* buffer : order) {
    if (!is_lasting(buffer)) continue;
    place_from(*buffer, total);
    total = checked_add(buffer->offset, buffer->bytes);
  }
  const int64_t floor = total;
  for (Buffer* buffer : order) {
    if (is_lasting(buffer)) continue;
    std::vector<const Buffer*> near = carried[buffer->first / bucket];
    for (int i = buffer->first / bucket; i <= buffer->last / bucket; ++i) {
      near.insert(near.end(), begun[i].begin(), begun[i].end());
      (i == buffer->first / bucket ? begun : carried)[i].push_back(buffer);
    }
    std::sort(near.begin(), near.end(),
              [](const Buffer* a, const Buffer* b) { return a->offset < b->offset; });
    place_from(*buffer, floor);
    for (const Buffer* other : near) {
      if (other->last < buffer->first || buffer->last < other->first) continue;
      if (other->offset >= buffer->offset + buffer->bytes) break;
      place_from(*buffer, std::max(buffer->offset, other->offset + other->bytes));
    }
    total = std::max(total, checked_add(buffer->offset, buffer->bytes));
  }
  return total;
}

}  // namespace

Arena plan_arena(const Ir& ir, const Placement& placement, int64_t block_bytes) {
  std::vector<Buffer> buffers = find_lifetimes(ir, placement);
  const std::vector<int> owners = reuse_in_place(ir, placement, buffers);
  std::vector<Buffer*> order;
  std::vector<int64_t> live(ir.nodes.size() + 1);
  for (Buffer& buffer : buffers) {
    if (buffer.bytes == 0) continue;
    order.push_back(&buffer);
    live[buffer.first] += buffer.bytes;
    live[buffer.last + 1] -= buffer.bytes;
  }
  std::partial_sum(live.begin(), live.end(), live.begin());

  Arena arena;
  arena.live_peak = *std::max_element(live.begin(), live.end());
  std::stable_sort(order.begin(), order.end(),
                   [](const Buffer* a, const Buffer* b) { return a->bytes > b->bytes; });
  arena.bytes = assign_offsets(order, block_bytes);
  for (const int owner : owners) arena.offsets.push_back(buffers[owner].offset);
  return arena;
}

}  // namespace foveal::graph
