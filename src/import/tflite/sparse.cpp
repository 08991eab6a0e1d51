// A sparse tensor is a tree with a level for each axis, and then one for each axis of its blocks. A
// level either has every index, or lists the ones that are there.

#include "import/tflite/sparse.hpp"

#include <cstring>

#include "core/arithmetic.hpp"
#include "core/bools.hpp"
#include "foveal/executor.hpp"

namespace foveal::tflite {

namespace {

// From TFLite's schema.
namespace sparse_field {
enum { traversal_order, block_map, dim_metadata };
enum { format, dense_size, array_segments, array_indices = 4 };
enum { values };
}  // namespace sparse_field

struct Level {
  int64_t size = 0;
  // In elements of the dense tensor.
  int64_t stride = 0;
  bool is_listed = false;
  std::vector<int64_t> starts;
  std::vector<int64_t> indices;
};

// A union: its kind, and then a table with a list.
std::vector<int64_t> index_list(const Table& level, int kind_field) {
  const std::optional<Table> holder = level.table(kind_field + 1);
  const auto widened = [](const auto& list) {
    return std::vector<int64_t>(list.begin(), list.end());
  };
  enum { int32_vector = 1, uint16_vector, uint8_vector };
  switch (holder ? level.scalar<uint8_t>(kind_field).value_or(0) : 0) {
    case int32_vector: return widened(holder->list<int32_t>(sparse_field::values));
    case uint16_vector: return widened(holder->list<uint16_t>(sparse_field::values));
    case uint8_vector: return widened(holder->list<uint8_t>(sparse_field::values));
    default: return {};
  }
}

std::vector<Level> read_levels(const Table& sparsity, const TensorInfo& info) {
  const std::vector<int32_t> order = sparsity.list<int32_t>(sparse_field::traversal_order);
  const std::vector<int32_t> blocked_axes = sparsity.list<int32_t>(sparse_field::block_map);
  const std::vector<Table> tables = sparsity.tables(sparse_field::dim_metadata);
  Table::check(order.size() == info.rank() + blocked_axes.size() && tables.size() == order.size() &&
               order.size() <= size_t{2} * max_rank);
  // First by axis: the tensor's, and then the blocks'.
  std::vector<Level> axes(order.size());
  for (int axis = 0; axis < info.rank(); ++axis) {
    axes[axis] = {info.shape[axis], info.strides[axis]};
  }
  for (size_t i = 0; i < order.size(); ++i) {
    Table::check(order[i] >= 0 && order[i] < std::ssize(order) &&
                 std::count(order.begin(), order.end(), order[i]) == 1);
    if (order[i] < info.rank()) continue;
    const int32_t axis = blocked_axes[order[i] - info.rank()];
    const int64_t side = tables[i].scalar<int32_t>(sparse_field::dense_size).value_or(0);
    Table::check(axis >= 0 && axis < info.rank() && side > 0 && axes[axis].size % side == 0);
    axes[order[i]] = {side, axes[axis].stride};
    axes[axis] = {axes[axis].size / side, axes[axis].stride * side};
  }
  std::vector<Level> levels;
  for (size_t i = 0; i < order.size(); ++i) {
    levels.push_back({axes[order[i]].size, axes[order[i]].stride,
                      tables[i].scalar<uint8_t>(sparse_field::format).value_or(0) != 0,
                      index_list(tables[i], sparse_field::array_segments),
                      index_list(tables[i], sparse_field::array_indices)});
  }
  return levels;
}

// Calls `visit(node, offset)` for each leaf under a node.
void walk(std::span<const Level> levels, int64_t node, int64_t offset,
          FunctionRef<void(int64_t, int64_t)> visit) {
  if (levels.empty()) return visit(node, offset);
  const Level& level = levels[0];
  Table::check(!level.is_listed ||
               (node + 1 < std::ssize(level.starts) && level.starts[node] >= 0 &&
                level.starts[node + 1] <= std::ssize(level.indices)));
  const int64_t first = level.is_listed ? level.starts[node] : checked_multiply(node, level.size);
  const int64_t end = level.is_listed ? level.starts[node + 1] : first + level.size;
  for (int64_t child = first, last = -1; child < end; ++child) {
    const int64_t index = level.is_listed ? level.indices[child] : child - first;
    Table::check(index > std::exchange(last, index) && index < level.size);
    walk(levels.subspan(1), child, offset + index * level.stride, visit);
  }
}

}  // namespace

Tensor densified(const Table& sparsity, const TensorInfo& info, std::string_view values) {
  const std::vector<Level> levels = read_levels(sparsity, info);
  Tensor dense = Tensor::zeros(info);
  if (info.elements() == 0) return dense;
  const int64_t size = size_of(info.type);
  walk(levels, 0, 0, [&](int64_t leaf, int64_t offset) {
    Table::check(leaf < std::ssize(values) / size);
    std::memcpy(dense.raw_data() + offset * size, values.data() + leaf * size, size);
  });
  normalize_bools(dense);
  return dense;
}

}  // namespace foveal::tflite
