// Products of words: floats, or with BYTES four signed bytes each.

#ifdef BYTES

#define ONES 0x01010101
#define WORDS(chunk, flip) as_int4((chunk) ^ (flip))

INLINE int dot_bytes(int a, int b, int total) {
#ifdef NVIDIA
  asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(total) : "r"(a), "r"(b));
  return total;
#else
  const int4 products = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
  return (uint)total + products.x + products.y + products.z + products.w;
#endif
}

INLINE int4 multiply_add(int a, int4 b, int4 total) {
  return (int4)(dot_bytes(a, b.x, total.x), dot_bytes(a, b.y, total.y), dot_bytes(a, b.z, total.z),
                dot_bytes(a, b.w, total.w));
}

INLINE int add_bytes(int4 words, int total) {
  total = dot_bytes(words.x, ONES, dot_bytes(words.y, ONES, total));
  return dot_bytes(words.z, ONES, dot_bytes(words.w, ONES, total));
}

// What makes the bytes of x signed.
INLINE uint sign_flip(Tensor x) { return x.type == U8 ? 0x80808080 : 0; }
// The byte that stands for 0.
INLINE uint padding_of(Epilogue epilogue) { return epilogue.x_zero_point & 255; }

INLINE int4 weight_zero_points(Product product, Batch batch, index column,
                               global const int* zero_points) {
  column = min(column, (index)product.columns - 1);
  const int4 quad = CHANNEL_QUAD(zero_points, (index)batch.channel + column,
                                 quad_count((index)product.columns - column));
  return quad;
}

// sum((a - p)(w - q)) = sum(aw) - p sum(w) - q sum(a - p), all of which may wrap.
INLINE int4 without_zero_points(int4 sums, uint row_sum, int4 weight_sums, index steps, Tensor x,
                                Epilogue epilogue, int4 weight_zeros) {
  const uint x_zero = (char)(padding_of(epilogue) ^ sign_flip(x));
  return as_int4(as_uint4(sums) - x_zero * as_uint4(weight_sums) -
                 as_uint4(weight_zeros) * (row_sum - x_zero * (uint)steps * 4 * CHUNK));
}

#else

#if ELEMENT_SIZE == 4
#define WORDS(chunk, flip) as_float4(chunk)
#else
#define WORDS(chunk, flip) widen_halves(chunk, ONLY_TYPE)
#endif

INLINE float4 multiply_add(float a, float4 b, float4 total) { return fma((float4)a, b, total); }
INLINE uint padding_of(Epilogue epilogue) { return 0; }

#endif
