// One work item per block of Philox4x32-10, whose four words are four numbers in a row.

#include "quads.cl"

KERNEL random_numbers(TENSOR(out), TENSOR(seed), uint stream, int is_normal, float offset,
                      float scale) {
  OPEN(out);
  OPEN(seed);
  const ulong block = item_id();
  if (4 * block >= out.sizes[0]) return;
  const ulong whole_key = load_integer(seed, 0);
  const uint draw = seed.sizes[0] == 2 ? load_integer(seed, seed.strides[0]) : 0;
  uint2 key = (uint2)((uint)whole_key, (uint)(whole_key >> 32));
  uint4 words = (uint4)((uint)block, (uint)(block >> 32), stream, draw);
  UNROLL for (int turn = 0; turn < 10; ++turn) {
    const uint2 factors = (uint2)(0xCD9E8D57u, 0xD2511F53u);
    const uint2 high = mul_hi(words.zx, factors) ^ words.yw ^ key;
    const uint2 low = words.zx * factors;
    words = (uint4)(high.x, low.x, high.y, low.y);
    key += (uint2)(0x9E3779B9u, 0xBB67AE85u);
  }
  float4 numbers = convert_float4(words >> 8) * 0x1p-24f;
  if (is_normal) {
    const float2 radius = sqrt(-2 * log(1 - numbers.xz));
    const float2 cosine = radius * cospi(2 * numbers.yw);
    const float2 sine = radius * sinpi(2 * numbers.yw);
    numbers = (float4)(cosine.x, sine.x, cosine.y, sine.y);
  }
  const index first = 4 * block;
  store4(out, first * out.strides[0], out.strides[0], min(out.sizes[0] - first, (index)4),
         fma(numbers, (float4)scale, (float4)offset));
}
