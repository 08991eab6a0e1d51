// The portable attention, in f32. Each 16 work items share four queries. One of them has every 16th
// key of a block, and then four columns of the result.

#include "scores.cl"

#define QUERIES (GROUP_SIZE / 4)
#define KEYS 64
// A block has so many quads of depth, of keys or of width.
#define QUADS 16
// The spare quad spreads the keys over the banks.
#define PITCH (QUADS + 1)

// Brings a block of a matrix into local memory, with zeros past its ends.
INLINE void stage(Tensor matrix, index start, index row, index end, index column, int rows,
                  local float4* block, int pitch) {
  const int quad = get_local_id(0) % QUADS;
  const index left = matrix.sizes[1] - column - 4 * quad;
  start += (column + 4 * quad) * matrix.strides[1];
#pragma unroll 4
  for (int i = get_local_id(0) / QUADS; i < rows; i += GROUP_SIZE / QUADS) {
    const float4 values = left > 0 && row + i < end
                              ? load4(matrix, start + (row + i) * matrix.strides[0],
                                      matrix.strides[1], quad_count(left))
                              : 0;
    block[i * pitch + quad] = within(values, left, 0);
  }
}

INLINE float add_products(float4 a, float4 b, float total) {
  return fma(a.w, b.w, fma(a.z, b.z, fma(a.y, b.y, fma(a.x, b.x, total))));
}

KERNEL attend(ATTENTION_PARAMETERS) {
  // The queries and the keys, and then the weights and the values.
  local float4 lefts[QUERIES * QUADS];
  local float4 rights[KEYS * PITCH];
  OPEN(q);
  OPEN(k);
  OPEN(v);
  OPEN(mask);
  OPEN(out);
  const Tile tile = tile_of(how, heads, QUERIES, k.sizes[0]);
  const int across = get_local_id(0) % 16;
  const int row = get_local_id(0) / 16 * 4;
  local float4* own = lefts + row * QUADS;
#define WORD(i, j) ((local float*)(own + (i)*QUADS))[j]

  float largest[4] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
  float totals[4] = {0, 0, 0, 0};
  float4 sums[4] = {(float4)0, (float4)0, (float4)0, (float4)0};
  for (index key = tile.begin; key < tile.end; key += KEYS) {
    float scores[4][4] = {0};
    for (index depth = 0; depth < q.sizes[1]; depth += 4 * QUADS) {
      stage(q, tile.head.q, tile.query, q.sizes[0], depth, QUERIES, lefts, QUADS);
      stage(k, tile.head.k, key, tile.end, depth, KEYS, rights, PITCH);
      barrier(CLK_LOCAL_MEM_FENCE);
      const int quads = min((q.sizes[1] - depth + 3) / 4, (index)QUADS);
      for (int d = 0; d < quads; ++d) {
        UNROLL for (int j = 0; j < 4; ++j) {
          const float4 b = rights[(across + 16 * j) * PITCH + d];
          UNROLL for (int i = 0; i < 4; ++i) {
            scores[i][j] = add_products(own[i * QUADS + d], b, scores[i][j]);
          }
        }
      }
      barrier(CLK_LOCAL_MEM_FENCE);
    }

    stage(v, tile.head.v, key, tile.end, tile.column, KEYS, rights, PITCH);
    UNROLL for (int i = 0; i < 4; ++i) {
      float most = largest[i];
      UNROLL for (int j = 0; j < 4; ++j) {
        scores[i][j] =
            score_of(scores[i][j], how, tile, mask, tile.query + row + i, key + across + 16 * j);
        most = fmax(most, scores[i][j]);
      }
      WORD(i, across) = most;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (int i = 0; i < 4; ++i) {
      local const float4* all = own + i * QUADS;
      const float most = largest_of(fmax(fmax(all[0], all[1]), fmax(all[2], all[3])));
      const float shrink = exp(largest[i] - pivot_of(most));
      largest[i] = most;
      totals[i] *= shrink;
      sums[i] *= shrink;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLL for (int i = 0; i < 4; ++i) {
      UNROLL for (int j = 0; j < 4; ++j) {
        const float weight = exp(scores[i][j] - pivot_of(largest[i]));
        totals[i] += weight;
        WORD(i, across + 16 * j) = weight;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // A block's sums stand apart, so that many keys cost few digits.
    float4 parts[4] = {(float4)0, (float4)0, (float4)0, (float4)0};
    const int quads = min((tile.end - key + 3) / 4, (index)QUADS);
    for (int d = 0; d < quads; ++d) {
      local const float4* values = rights + 4 * d * PITCH + across;
      UNROLL for (int i = 0; i < 4; ++i) {
        const float4 weights = own[i * QUADS + d];
        parts[i] = fma((float4)weights.x, values[0], parts[i]);
        parts[i] = fma((float4)weights.y, values[PITCH], parts[i]);
        parts[i] = fma((float4)weights.z, values[2 * PITCH], parts[i]);
        parts[i] = fma((float4)weights.w, values[3 * PITCH], parts[i]);
      }
    }
    UNROLL for (int i = 0; i < 4; ++i) sums[i] += parts[i];
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  UNROLL for (int i = 0; i < 4; ++i) WORD(i, across) = totals[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = 0; i < 4; ++i) {
    local const float4* all = own + i * QUADS;
    deliver(how, tile, out, tile.query + row + i, tile.column + 4 * across, sums[i],
            sum_of((all[0] + all[1]) + (all[2] + all[3])));
  }
}
