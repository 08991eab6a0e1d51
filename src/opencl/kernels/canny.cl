// Canny's edges, from the gradient on. The output first marks the ridges as weak or strong. Then
// the weak ones that touch are joined into trees, where pixel i is node i + 1 and node 0 stands for
// all the strong ones.

#include "forest.cl"
#include "strips.cl"

#define WEAK 1
#define STRONG 255

// Across which neighbours a pixel must stand out.
enum { SIDEWAYS, UPWARDS, FALLING, RISING };

// With 15 bits, as in OpenCV.
#define TAN_22_DEGREES 13573

INLINE int direction_of(int2 slope) {
  const uint flat = abs(slope.x) * TAN_22_DEGREES;
  const uint rise = abs(slope.y) << 15;
  return rise < flat                          ? SIDEWAYS
         : rise > flat + (abs(slope.x) << 16) ? UPWARDS
         : (slope.x ^ slope.y) < 0            ? RISING
                                              : FALLING;
}

INLINE uint node_of(Tensor out, index y, index x) { return y * out.sizes[1] + x + 1; }

// A group measures a row of strips with a pixel to spare on each side.
KERNEL find_ridges(TENSOR(dx), TENSOR(dy), TENSOR(out), int squares, int low, int high,
                   Divisor tiles_across, global uint* parents) {
  local int strengths[STRIP_ROWS + 2][GROUP_SIZE];
  OPEN(dx);
  OPEN(dy);
  OPEN(out);
  const int id = get_local_id(0);
  index y = get_group_id(0);
  const index x = take(&y, tiles_across) * (GROUP_SIZE - 2) + id - 1;
  y *= STRIP_ROWS;

  // Of the channel that changes most.
  int2 slopes[STRIP_ROWS + 2];
  int own[STRIP_ROWS + 2];
  UNROLL for (int r = 0; r < STRIP_ROWS + 2; ++r) {
    slopes[r] = 0;
    own[r] = 0;
  }
  for (int c = 0; c < dx.sizes[2]; ++c) {
    const Edges zeros = {BORDER_CONSTANT, BORDER_CONSTANT, 0};
    float across[STRIP_ROWS + 2];
    float down[STRIP_ROWS + 2];
    read_strip(dx, y - 1, x, c, zeros, STRIP_ROWS + 2, across);
    read_strip(dy, y - 1, x, c, zeros, STRIP_ROWS + 2, down);
    UNROLL for (int r = 0; r < STRIP_ROWS + 2; ++r) {
      const int2 slope = (int2)((int)across[r], (int)down[r]);
      const int strength =
          squares ? slope.x * slope.x + slope.y * slope.y : abs(slope.x) + abs(slope.y);
      if (strength > own[r]) {
        slopes[r] = slope;
        own[r] = strength;
      }
    }
  }
  UNROLL for (int r = 0; r < STRIP_ROWS + 2; ++r) strengths[r][id] = own[r];
  barrier(CLK_LOCAL_MEM_FENCE);

  if (id == 0 || id == GROUP_SIZE - 1 || x >= out.sizes[1]) return;
  FOR_ROWS {
    if (y + r >= out.sizes[0]) break;
    const int direction = direction_of(slopes[r + 1]);
    const int down = direction != SIDEWAYS;
    const int across = direction == UPWARDS ? 0 : direction == RISING ? -1 : 1;
    const int strength = own[r + 1];
    // Of two equal neighbours in line, the first stays.
    const bool is_ridge = strength > low && strength > strengths[r + 1 - down][id - across] &&
                          strength > strengths[r + 1 + down][id + across] - (direction <= UPWARDS);
    out.data[place_of(out, y + r, x, 0)] = !is_ridge ? 0 : strength > high ? STRONG : WEAK;
    if (is_ridge && strength <= high) parents[node_of(out, y + r, x)] = node_of(out, y + r, x);
  }
}

// Runs the statement that follows for the `row` of each weak pixel in the work item's strip.
#define FOR_WEAK_PIXELS                               \
  FOR_STRIP(out);                                     \
  float marks[STRIP_ROWS];                            \
  read_own_strip(out, y, x, c, marks);                \
  uint weak = 0;                                      \
  FOR_ROWS weak |= (marks[r] == WEAK ? 1u : 0u) << r; \
  for (index row; row = y + 31 - clz(weak), weak != 0; weak ^= 1u << (row - y))

KERNEL join_ridges(TENSOR(out), global uint* parents) {
  OPEN(out);
  FOR_WEAK_PIXELS {
    bool touches_strong = false;
    uint earlier = 0;
    UNROLL for (int i = 0; i < 9; ++i) {
      const index other_y = row + i / 3 - 1;
      const index other_x = x + i % 3 - 1;
      const bool exists =
          other_y >= 0 && other_x >= 0 && other_y < out.sizes[0] && other_x < out.sizes[1];
      const int mark = exists ? byte_at(out, other_y, other_x, 0) : 0;
      touches_strong |= mark == STRONG;
      earlier |= (i < 4 && mark == WEAK ? 1u : 0u) << i;
    }
    if (touches_strong) join_trees(parents, node_of(out, row, x), 0);
    for (int i = 0; earlier >> i != 0; ++i) {
      if (earlier >> i & 1) {
        join_trees(parents, node_of(out, row, x), node_of(out, row + i / 3 - 1, x + i % 3 - 1));
      }
    }
  }
}

KERNEL settle_weak(TENSOR(out), global uint* parents) {
  OPEN(out);
  FOR_WEAK_PIXELS {
    out.data[place_of(out, row, x, 0)] = root_of(parents, node_of(out, row, x)) == 0 ? STRONG : 0;
  }
}
