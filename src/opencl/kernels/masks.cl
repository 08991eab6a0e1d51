// Components and distances.

#include "forest.cl"
#include "image.cl"

INLINE bool is_set(Tensor mask, index y, index x) {
  return y >= 0 && x >= 0 && y < mask.sizes[0] && x < mask.sizes[1] && byte_at(mask, y, x, 0);
}

// With 8 neighbours, the pixels of a square of 2 x 2 all touch and share a node. `bits` is then 1.
INLINE uint node_of(Tensor mask, index y, index x, int bits) {
  return (y >> bits) * ((mask.sizes[1] + bits) >> bits) + (x >> bits) + 1;
}

// `parents` starts at 0, which the nodes without a set pixel keep.
KERNEL plant_nodes(TENSOR(mask), int bits, global uint* parents) {
  OPEN(mask);
  FOR_PIXEL(mask, item_id());
  const uint node = node_of(mask, y, x, bits);
  if (is_set(mask, y, x)) atomic_max(parents + node, node);
}

KERNEL join_neighbours(TENSOR(mask), int bits, global uint* parents) {
  OPEN(mask);
  FOR_PIXEL(mask, item_id());
  if (!is_set(mask, y, x)) return;
  for (int i = 1 - bits; i < 4; i += 2 - bits) {
    const index row = y + i / 3 - 1;
    const index column = x + i % 3 - 1;
    if (is_set(mask, row, column)) {
      join_trees(parents, node_of(mask, y, x, bits), node_of(mask, row, column, bits));
    }
  }
}

KERNEL mark_roots(long nodes, global const uint* parents, global long* marks) {
  if (item_id() < nodes) marks[item_id()] = parents[item_id()] == item_id();
}

// `ranks` counts the roots up to each node, with node 0.
KERNEL write_labels(TENSOR(mask), TENSOR(labels), TENSOR(count), int bits, long nodes,
                    global uint* parents, global const long* ranks) {
  OPEN(mask);
  OPEN(labels);
  OPEN(count);
  FOR_PIXEL(mask, item_id());
  if (item_id() == 0) store_word(count, 0, ranks[nodes - 1]);
  store_word(labels, place_of(labels, y, x, 0),
             is_set(mask, y, x) ? ranks[root_of(parents, node_of(mask, y, x, bits))] - 1 : 0);
}

// As Metric.
enum { METRIC_L2, METRIC_L1, METRIC_CHESSBOARD };
#define NOWHERE 0x8000

// A work item takes a column, and finds the distances along it.
KERNEL measure_columns(TENSOR(mask), global ushort* heights) {
  OPEN(mask);
  const index x = item_id();
  const index width = mask.sizes[1];
  if (x >= width) return;
  int height = NOWHERE;
  for (index y = 0; y < mask.sizes[0]; ++y) {
    height = byte_at(mask, y, x, 0) ? min(height + 1, NOWHERE) : 0;
    heights[y * width + x] = height;
  }
  for (index y = mask.sizes[0] - 2; y >= 0; --y) {
    height = min(height + 1, (int)heights[y * width + x]);
    heights[y * width + x] = height;
  }
}

// Looks outwards along the row, until no column can be nearer.
KERNEL measure_rows(TENSOR(out), global const ushort* heights, int metric) {
  OPEN(out);
  FOR_PIXEL(out, item_id());
  const index width = out.sizes[1];
  int best = INT_MAX;
  for (int d = 0; d < width && (metric == METRIC_L2 ? d * d : d) < best; ++d) {
    const int height = min(d <= x ? (int)heights[item_id() - d] : NOWHERE,
                           x + d < width ? (int)heights[item_id() + d] : NOWHERE);
    if (height == NOWHERE) continue;
    best = min(best, metric == METRIC_L2   ? d * d + height * height
                     : metric == METRIC_L1 ? d + height
                                           : max(d, height));
  }
  const float distance = best == INT_MAX ? INFINITY : best;
  set_pixel(out, y, x, 0, metric == METRIC_L2 ? sqrt(distance) : distance);
}
