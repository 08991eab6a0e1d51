// What the kernels of attention share, as in operators/attention.cpp. A group takes some queries of
// one head, and TILE_WIDTH columns of their result. It goes through the keys block by block, and
// rescales what it has summed whenever a query's largest score grows.

#include "quads.cl"

#define TILE_WIDTH 64

// As EmptyRows.
enum { EMPTY_ZEROS, EMPTY_NAN, ZEROS_FOR_NAN };

typedef struct {
  Divisor width_tiles;
  Divisor query_tiles;
  // The first query's place among the keys, and how many keys a query sees on either side.
  long first_place;
  long before;
  long after;
  float scale;
  int empty_rows;
} Attention;

// Where a head starts in each tensor. The tensors themselves are the first head's matrices.
typedef struct {
  long q;
  long k;
  long v;
  long mask;
  long out;
} Head;

#define ATTENTION_PARAMETERS                                                              \
  Attention how, global const Head *heads, TENSOR(q), TENSOR(k), TENSOR(v), TENSOR(mask), \
      TENSOR(out)

typedef struct {
  Head head;
  index query;
  index column;
  // The keys that any of its queries sees.
  index begin;
  index end;
} Tile;

INLINE Tile tile_of(Attention how, global const Head* heads, int queries, index keys) {
  Tile tile;
  index number = get_group_id(0);
  tile.column = take(&number, how.width_tiles) * TILE_WIDTH;
  tile.query = take(&number, how.query_tiles) * queries;
  tile.head = heads[number];
  tile.begin = max(tile.query + (index)(how.first_place - how.before), (index)0);
  tile.end = min(tile.query + queries + (index)(how.first_place + how.after), keys);
  return tile;
}

INLINE float mask_at(Tensor mask, index i) {
  return mask.type == BOOLEAN ? (mask.data[i] ? 0 : -INFINITY)
         : mask.type == F32   ? read_as(mask.data, i, F32)
         : mask.type == F16   ? read_as(mask.data, i, F16)
                              : read_as(mask.data, i, BF16);
}

// Choosing keeps out whatever a hidden key holds.
INLINE float score_of(float product, Attention how, Tile tile, Tensor mask, index query,
                      index key) {
  const index distance = key - query - (index)how.first_place;
  if (key >= tile.end || distance < -(index)how.before || distance > (index)how.after) {
    return -INFINITY;
  }
  if (mask.type == ABSENT) return product * how.scale;
  const float bias =
      mask_at(mask, (index)tile.head.mask + min(query, mask.sizes[0] - 1) * mask.strides[0] +
                        key * mask.strides[1]);
  return bias == -INFINITY ? bias : fma(product, how.scale, bias);
}

// What is subtracted from a query's scores. It stays finite while they are all hidden.
INLINE float pivot_of(float largest) { return largest == -INFINITY ? 0 : largest; }

// Stores up to four columns of a query's result, where `total` is the sum of its weights.
INLINE void deliver(Attention how, Tile tile, Tensor out, index query, index column, float4 sums,
                    float total) {
  if (query >= out.sizes[0] || column >= out.sizes[1]) return;
  const bool gives_zeros =
      how.empty_rows == ZEROS_FOR_NAN ? !(total > 0) : how.empty_rows == EMPTY_ZEROS && total == 0;
  store4(out, (index)tile.head.out + query * out.strides[0] + column * out.strides[1],
         out.strides[1], quad_count(out.sizes[1] - column), gives_zeros ? 0 : sums * (1 / total));
}
