// Comes before every program: the index type, and elements as real numbers.

#ifdef LONG_INDEX
typedef long index;
#else
typedef int index;
#endif

float from_bf16(ushort bits) { return as_float((uint)bits << 16); }

ushort to_bf16(float value) {
  const uint bits = as_uint(value);
  return isnan(value) ? 0x7fc0 : (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

// A mapping is a scale and a zero point.
float dequantize(float stored, float2 mapping) { return (stored - mapping.y) * mapping.x; }

float quantize(float value, float2 mapping) {
  return (isnan(value) ? 0.0f : rint(value / mapping.x)) + mapping.y;
}

#if defined(ELEMENT_f16)
// vload_half needs no cl_khr_fp16.
typedef half element;
#define load_real(p, i, mapping) vload_half(i, p)
#define store_real(value, p, i, mapping) vstore_half_rte(value, i, p)
#elif defined(ELEMENT_bf16)
typedef ushort element;
#define load_real(p, i, mapping) from_bf16((p)[i])
#define store_real(value, p, i, mapping) ((p)[i] = to_bf16(value))
#elif defined(ELEMENT_u8)
typedef uchar element;
#define load_real(p, i, mapping) dequantize((p)[i], mapping)
#define store_real(value, p, i, mapping) ((p)[i] = convert_uchar_sat(quantize(value, mapping)))
#elif defined(ELEMENT_i8)
typedef char element;
#define load_real(p, i, mapping) dequantize((p)[i], mapping)
#define store_real(value, p, i, mapping) ((p)[i] = convert_char_sat(quantize(value, mapping)))
#else
typedef float element;
#define load_real(p, i, mapping) ((p)[i])
#define store_real(value, p, i, mapping) ((p)[i] = (value))
#endif
