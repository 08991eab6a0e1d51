// What the 32 work items of a warp do together on NVIDIA's tensor cores, in f16, bf16 or with BYTES
// in signed bytes. With MATRIX_UNIT_MODEL they exchange their operands through local memory, so
// that any device can test the kernels. All of a group must then make the same calls.
//
// multiply_block adds the product of 16 rows and 8 columns to four sums. Work item 4g + t gives two
// words each of the rows g and g + 8 and of the column g. The instruction says which places in the
// depth those are, but any order serves if both operands share it. The sums are those of the
// columns 2t and 2t + 1, first in the upper row and then in the lower.

#ifdef BYTES
typedef int block_sum;
#else
typedef float block_sum;
#endif

#ifndef MATRIX_UNIT_MODEL

typedef int Warp;
#define OPEN_WARP const Warp warp = 0

#ifdef BYTES
#define MMA_FORM "m16n8k32.row.col.s32.s8.s8.s32"
#define MMA_SUM "+r"
#elif ONLY_TYPE == BF16
#define MMA_FORM "m16n8k16.row.col.f32.bf16.bf16.f32"
#define MMA_SUM "+f"
#else
#define MMA_FORM "m16n8k16.row.col.f32.f16.f16.f32"
#define MMA_SUM "+f"
#endif

INLINE void multiply_block(Warp warp, uint2 upper, uint2 lower, uint2 column, block_sum* sums) {
  asm volatile("mma.sync.aligned." MMA_FORM
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : MMA_SUM(sums[0]), MMA_SUM(sums[1]), MMA_SUM(sums[2]), MMA_SUM(sums[3])
               : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(column.x),
                 "r"(column.y));
}

// The value of the work item whose number differs in the given bits.
INLINE float exchange(Warp warp, float value, int bits) {
  float other;
  asm volatile("shfl.sync.bfly.b32 %0, %1, %2, 31, 0xffffffff;"
               : "=f"(other)
               : "f"(value), "r"(bits));
  return other;
}

#else

// Each copy of a barrier is slow to compile.
#undef UNROLL
#define UNROLL _Pragma("nounroll")

typedef local uint2* Warp;
#define OPEN_WARP                          \
  local uint2 warp_memory[3 * GROUP_SIZE]; \
  const Warp warp = warp_memory + get_local_id(0) / 32 * 96

INLINE void multiply_block(Warp warp, uint2 upper, uint2 lower, uint2 column, block_sum* sums) {
  const int lane = get_local_id(0) % 32;
  warp[lane] = upper;
  warp[32 + lane] = lower;
  warp[64 + lane] = column;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = 0; i < 16; ++i) {
    const uint2 a = warp[i / 8 * 32 + lane / 4 * 4 + i % 4];
    const uint2 b = warp[64 + lane % 4 * 8 + i % 8];
#ifdef BYTES
    sums[i / 4] = dot_bytes(a.x, b.x, dot_bytes(a.y, b.y, sums[i / 4]));
#else
    sums[i / 4] += dot(widen_halves(a, ONLY_TYPE), widen_halves(b, ONLY_TYPE));
#endif
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}

INLINE float exchange(Warp warp, float value, int bits) {
  warp[get_local_id(0) % 32] = (uint2)as_uint(value);
  barrier(CLK_LOCAL_MEM_FENCE);
  const float other = as_float(warp[get_local_id(0) % 32 ^ bits].x);
  barrier(CLK_LOCAL_MEM_FENCE);
  return other;
}

#endif
