// Attention of f16 or bf16 on NVIDIA's tensor cores, for a depth of up to 32 x STEPS. A warp keeps
// 16 queries in registers, and reads the keys and values through the cache. The scores come out
// just where the next product wants its weights, so nothing passes through local memory.

#include "mma.cl"
#include "scores.cl"

#define KEYS 32
// Lifts small weights clear of f16's subnormal numbers.
#define LIFT 0x1p12f

OUTLINE uint4 gathered_octet(global const ushort* first, index stride, index count) {
  ushort halves[8];
  UNROLL for (int i = 0; i < 8; ++i) halves[i] = i < count ? first[i * stride] : 0;
  return as_uint4(vload8(0, halves));
}

// Whether a head's rows consist of whole and aligned octets.
INLINE bool has_octets(Tensor matrix, index start) {
  return matrix.strides[1] == 1 && (matrix.sizes[1] | matrix.strides[0]) % 8 == 0 &&
         is_aligned((global const ushort*)matrix.data + start, 16);
}

// Eight numbers of a row, with zeros past the matrix's ends.
INLINE uint4 octet_at(Tensor matrix, index start, index row, index end, index column, bool whole) {
  global const ushort* first = (global const ushort*)matrix.data +
                               (start + row * matrix.strides[0] + column * matrix.strides[1]);
  if (row >= end || column >= matrix.sizes[1]) return 0;
  return whole ? *(global const uint4*)first
               : gathered_octet(first, matrix.strides[1], matrix.sizes[1] - column);
}

INLINE uint2 narrow_weights(float4 values) {
  return ONLY_TYPE == F16 ? narrow_to_f16(values)
                          : as_uint2(convert_ushort4((as_uint4(values) + 0x8000) >> 16));
}

// Number i of each octet, as one word.
INLINE uint pair_at(uint4 a, uint4 b, int i) {
  const uint2 words = i < 2   ? (uint2)(a.x, b.x)
                      : i < 4 ? (uint2)(a.y, b.y)
                      : i < 6 ? (uint2)(a.z, b.z)
                              : (uint2)(a.w, b.w);
  return i % 2 == 0 ? (words.x & 0xffff) | words.y << 16 : words.x >> 16 | (words.y & 0xffff0000);
}

KERNEL attend(ATTENTION_PARAMETERS) {
  OPEN_WARP;
  OPEN(q);
  OPEN(k);
  OPEN(v);
  OPEN(mask);
  OPEN(out);
  const Tile tile = tile_of(how, heads, GROUP_SIZE / 2, k.sizes[0]);
  const int line = get_local_id(0) / 4 % 8;
  const int part = get_local_id(0) % 4;
  // The upper of its two queries. The lower is 8 further on.
  const index query = tile.query + get_local_id(0) / 32 * 16 + line;
  const bool whole =
      has_octets(q, tile.head.q) && has_octets(k, tile.head.k) && has_octets(v, tile.head.v);

  uint4 queries[STEPS][2];
  UNROLL for (int i = 0; i < 2 * STEPS; ++i) {
    queries[i / 2][i % 2] =
        octet_at(q, tile.head.q, query + i % 2 * 8, q.sizes[0], i / 2 * 32 + 8 * part, whole);
  }
  float largest[2] = {-INFINITY, -INFINITY};
  float totals[2] = {0, 0};
  // Block b has every eighth column of the result from b on, so that a work item's columns adjoin.
  float sums[8][4] = {0};
  for (index key = tile.begin; key < tile.end; key += KEYS) {
    uint4 keys[4][STEPS];
    uint4 values[8];
    UNROLL for (int i = 0; i < 4 * STEPS; ++i) {
      keys[i % 4][i / 4] =
          octet_at(k, tile.head.k, key + i % 4 * 8 + line, tile.end, i / 4 * 32 + 8 * part, whole);
    }
    UNROLL for (int i = 0; i < 8; ++i) {
      values[i] = octet_at(v, tile.head.v, key + i / 2 * 8 + 2 * part + i % 2, tile.end,
                           tile.column + 8 * line, whole);
    }

    float scores[4][4] = {0};
    UNROLL for (int i = 0; i < 4 * STEPS; ++i) {
      const uint4* rows = queries[i / 4];
      multiply_block(warp, rows[0].xy, rows[1].xy, keys[i % 4][i / 4].xy, scores[i % 4]);
      multiply_block(warp, rows[0].zw, rows[1].zw, keys[i % 4][i / 4].zw, scores[i % 4]);
    }

    // Each weight is a sum of two numbers of 16 bits, which keeps the digits that f32 would.
    uint2 highs[2][2];
    uint2 lows[2][2];
    float shrink[2];
    UNROLL for (int row = 0; row < 2; ++row) {
      float own[8];
      float most = largest[row];
      UNROLL for (int i = 0; i < 8; ++i) {
        own[i] = score_of(scores[i / 2][2 * row + i % 2], how, tile, mask, query + 8 * row,
                          key + i / 2 * 8 + 2 * part + i % 2);
        most = fmax(most, own[i]);
      }
      most = fmax(most, exchange(warp, most, 1));
      most = fmax(most, exchange(warp, most, 2));
      shrink[row] = exp(largest[row] - pivot_of(most));
      largest[row] = most;
      totals[row] *= shrink[row];
      UNROLL for (int i = 0; i < 2; ++i) {
        const float* four = own + 4 * i;
        const float4 weights =
            exp((float4)(four[0], four[1], four[2], four[3]) - pivot_of(most)) * LIFT;
        totals[row] += sum_of(weights);
        highs[i][row] = narrow_weights(weights);
        lows[i][row] = narrow_weights(weights - widen_halves(highs[i][row], ONLY_TYPE));
      }
    }

    UNROLL for (int block = 0; block < 8; ++block) {
      // Tensor cores cut their sums off, so long ones are added outside them.
      float added[4] = {0, 0, 0, 0};
      UNROLL for (int i = 0; i < 4; ++i) {
        const uint4* four = values + i % 2 * 4;
        const uint2 column = {pair_at(four[0], four[1], block), pair_at(four[2], four[3], block)};
        multiply_block(warp, i < 2 ? lows[i % 2][0] : highs[i % 2][0],
                       i < 2 ? lows[i % 2][1] : highs[i % 2][1], column, added);
      }
      UNROLL for (int i = 0; i < 4; ++i) sums[block][i] =
          fma(sums[block][i], shrink[i / 2], added[i]);
    }
  }

  UNROLL for (int row = 0; row < 2; ++row) {
    totals[row] += exchange(warp, totals[row], 1);
    totals[row] += exchange(warp, totals[row], 2);
  }
  UNROLL for (int i = 0; i < 8; ++i) {
    const int block = i % 2 * 4;
    const int j = i / 2;
    deliver(how, tile, out, query + j / 2 * 8, tile.column + 16 * part + i % 4 * 4,
            (float4)(sums[block][j], sums[block + 1][j], sums[block + 2][j], sums[block + 3][j]),
            totals[j / 2]);
  }
}
