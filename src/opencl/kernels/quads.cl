// Up to four elements at a time. Where they adjoin and are aligned, that is one access.

INLINE bool is_whole_quad(global const uchar* data, index i, index step, int count, int type) {
  return step == 1 && count == 4 && is_aligned(data + (long)i * size_of(type), 4 * size_of(type));
}

INLINE bool has_vectors(int type) {
#if defined(INTEGERS) || defined(DOUBLES)
  return false;
#else
  return type == F32 || type == F16;
#endif
}

// These two are for whole quads of the types that have vectors.
INLINE number4 load_vector(global const uchar* data, index i, int type) {
  const float4 v = type == F32
                       ? *(global const float4*)((global const float*)data + i)
                       : widen_halves(*(global const uint2*)((global const ushort*)data + i), F16);
  return (number4)(v.x, v.y, v.z, v.w);
}

INLINE void store_vector(global uchar* data, index i, int type, number4 values) {
  if (type == F32) {
    *(global float4*)((global float*)data + i) = convert_float4(values);
  } else {
    *(global uint2*)((global ushort*)data + i) = narrow_to_f16(convert_float4(values));
  }
}

ANY_TYPE number4 load_lanes(global const uchar* data, index i, index step, int count, int type,
                            float scale, float zero_point) {
  if (type == U8 && is_whole_quad(data, i, step, count, U8)) {
    const uchar4 bytes = *(global const uchar4*)(data + i);
#define LANE(byte) dequantize(byte, U8, scale, zero_point)
    return (number4)(LANE(bytes.x), LANE(bytes.y), LANE(bytes.z), LANE(bytes.w));
#undef LANE
  }
  const index last = count - 1;
  const number4 values = {load_any(data, i, type, scale, zero_point),
                          load_any(data, i + min((index)1, last) * step, type, scale, zero_point),
                          load_any(data, i + min((index)2, last) * step, type, scale, zero_point),
                          load_any(data, i + last * step, type, scale, zero_point)};
  return values;
}

ANY_TYPE void store_lanes(global uchar* data, index i, index step, int count, int type, float scale,
                          float zero_point, number4 values) {
#ifndef INTEGERS
  if (type == U8 && is_whole_quad(data, i, step, count, U8)) {
    const number4 steps = rint(scale == 1 ? values : values / scale);
    *(global uchar4*)(data + i) = convert_uchar4_sat((isnan(steps) ? 0 : steps) + zero_point);
    return;
  }
#endif
  store_any(data, i, type, scale, zero_point, values.x);
  if (count > 1) store_any(data, i + step, type, scale, zero_point, values.y);
  if (count > 2) store_any(data, i + 2 * step, type, scale, zero_point, values.z);
  if (count > 3) store_any(data, i + 3 * step, type, scale, zero_point, values.w);
}

// The lanes past `count`, which is at least 1, repeat the last.
INLINE number4 load4(Tensor t, index i, index step, int count) {
  const int type = TYPE_OF(t);
  if (has_vectors(type) && is_whole_quad(t.data, i, step, count, type)) {
    return load_vector(t.data, i, type);
  }
  if (step == 0) return (number4)load(t, i);
  return load_lanes(t.data, i, step, count, type, t.scale, t.zero_point);
}

INLINE void store4(Tensor t, index i, index step, int count, number4 values) {
  const int type = TYPE_OF(t);
  if (has_vectors(type) && is_whole_quad(t.data, i, step, count, type)) {
    store_vector(t.data, i, type, values);
  } else {
    store_lanes(t.data, i, step, count, type, t.scale, t.zero_point, values);
  }
}

INLINE int quad_count(index left) { return min(left, (index)4); }

// With `rest` in the lanes past the first `left`, but never in the first.
INLINE float4 within(float4 values, index left, float rest) {
  return (float4)(values.x, left > 1 ? values.y : rest, left > 2 ? values.z : rest,
                  left > 3 ? values.w : rest);
}

INLINE float largest_of(float4 v) { return fmax(fmax(v.x, v.y), fmax(v.z, v.w)); }
INLINE float sum_of(float4 v) { return (v.x + v.y) + (v.z + v.w); }
