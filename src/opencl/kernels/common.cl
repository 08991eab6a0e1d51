// Comes before every program: tensors, their indices, and their elements as numbers.
//
// A program computes in one `number`: float, or double with DOUBLES, or long with INTEGERS. Tensors
// tell their types as the kernel runs, unless ONLY_TYPE gives one for all that hold numbers.

// The files keep to ASCII, which is all that drivers have to accept.

// A multiply and an add fuse only where the code says so, as on the CPU.
#pragma OPENCL FP_CONTRACT OFF

#define INLINE static inline __attribute__((always_inline))
// For long and rare paths, which would otherwise make every caller slow to compile.
#define OUTLINE static __attribute__((noinline))
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define UNROLL _Pragma("unroll")

#ifdef LONG_INDEX
typedef long index;
#else
typedef int index;
#endif

#if defined(INTEGERS)
typedef long number;
typedef long4 number4;
#elif defined(DOUBLES)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double number;
typedef double4 number4;
#else
typedef float number;
typedef float4 number4;
#endif

// As DataType. A macro can be compared by the preprocessor.
#define ABSENT 0
#define F32 1
#define F16 2
#define BF16 3
#define F64 4
#define I8 5
#define U8 6
#define I16 7
#define U16 8
#define I32 9
#define U32 10
#define I64 11
#define U64 12
#define BOOLEAN 13

#ifdef ONLY_TYPE
#define TYPE_OF(tensor) ONLY_TYPE
#else
#define TYPE_OF(tensor) (tensor).type
#endif

// Two bits for each type hold the logarithm of its size.
#define SIZE_BITS                                                                             \
  (2 << 2 * F32 | 1 << 2 * F16 | 1 << 2 * BF16 | 3 << 2 * F64 | 1 << 2 * I16 | 1 << 2 * U16 | \
   2 << 2 * I32 | 2 << 2 * U32 | 3 << 2 * I64 | 3 << 2 * U64)
INLINE int size_of(int type) { return 1 << (SIZE_BITS >> 2 * type & 3); }
INLINE bool is_signed(int type) { return type < BOOLEAN && type % 2 == 1; }

typedef struct {
  long offset;
  int type;
  float scale;
  float zero_point;
  int unused;
  long sizes[5];
  long strides[5];
} View;

typedef struct {
  global uchar* data;
  int type;
  float scale;
  float zero_point;
  index sizes[5];
  index strides[5];
} Tensor;

// A kernel lists TENSOR(x) among its parameters, and has the Tensor x after OPEN(x).
#define TENSOR(name) global uchar *name##_buffer, View name##_view
#define FIVE(list) \
  { list[0], list[1], list[2], list[3], list[4] }
#define OPEN(name)                                   \
  Tensor name = {name##_buffer + name##_view.offset, \
                 name##_view.type,                   \
                 name##_view.scale,                  \
                 name##_view.zero_point,             \
                 FIVE(name##_view.sizes),            \
                 FIVE(name##_view.strides)}

typedef struct {
  long value;
  uint multiplier;
  uint shift;
} Divisor;

// Divides `rest`, and returns the remainder.
INLINE index take(index* rest, Divisor divisor) {
  const index whole = *rest;
#ifdef LONG_INDEX
  *rest = whole / divisor.value;
#else
  *rest = (mul_hi((uint)whole, divisor.multiplier) + whole) >> divisor.shift;
#endif
  return whole - *rest * (index)divisor.value;
}

INLINE index take_of(index* rest, index size) {
  const index whole = *rest;
  *rest = whole / size;
  return whole - *rest * size;
}

// Adds to a sum, and keeps in `lost` what that rounds away, so that the length of a sum costs no
// digits. An infinite sum makes `lost` NaN.
#define ADD_COMPENSATED(Type, sum, lost, term)        \
  do {                                                \
    const Type given = (term);                        \
    const Type next = sum + given;                    \
    const Type taken = next - sum;                    \
    lost += (sum - (next - taken)) + (given - taken); \
    sum = next;                                       \
  } while (0)
#define COMPENSATED_TOTAL(sum, lost) (lost == lost ? sum + lost : sum)

INLINE bool is_nan(number value) {
#ifdef INTEGERS
  return false;
#else
  return isnan(value);
#endif
}

INLINE index item_id(void) { return get_global_id(0); }
INLINE bool is_aligned(global const void* address, int bytes) {
  return ((size_t)address & (bytes - 1)) == 0;
}

// Words are elements' bits.

INLINE ulong word_at(global const uchar* data, index i, int size) {
  return size == 4   ? ((global const uint*)data)[i]
         : size == 1 ? data[i]
         : size == 2 ? ((global const ushort*)data)[i]
                     : ((global const ulong*)data)[i];
}

INLINE void set_word(global uchar* data, index i, int size, ulong word) {
  if (size == 4) {
    ((global uint*)data)[i] = word;
  } else if (size == 1) {
    data[i] = word;
  } else if (size == 2) {
    ((global ushort*)data)[i] = word;
  } else {
    ((global ulong*)data)[i] = word;
  }
}

INLINE ulong load_word(Tensor t, index i) { return word_at(t.data, i, size_of(t.type)); }
INLINE void store_word(Tensor t, index i, ulong word) {
  set_word(t.data, i, size_of(t.type), word);
}

INLINE long extended(ulong word, int type) {
  const int spare = 64 - 8 * size_of(type);
  return is_signed(type) ? (long)(word << spare) >> spare : (long)word;
}

INLINE long load_integer(Tensor t, index i) { return extended(load_word(t, i), t.type); }

// These use vload_half, which needs no cl_khr_fp16.
INLINE float4 widen_halves(uint2 bits, int type) {
  return type == F16 ? vload_half4(0, (const half*)&bits)
                     : as_float4(convert_uint4(as_ushort4(bits)) << 16);
}

INLINE uint2 narrow_to_f16(float4 values) {
  uint2 bits;
  vstore_half4_rte(values, 0, (half*)&bits);
  return bits;
}

#ifndef DOUBLES
// A few results and matrices are f64 on any device.
INLINE float from_f64(ulong bits) {
  const int exponent = bits >> 52 & 0x7ff;
  const ulong fraction = bits & 0xfffffffffffff;
  const float size = exponent < 0x7ff ? ldexp((float)(fraction | 1ul << 52), exponent - 1075)
                     : fraction == 0  ? INFINITY
                                      : NAN;
  return bits >> 63 ? -size : size;
}

INLINE ulong to_f64(float value) {
  const bool is_tiny = fabs(value) < FLT_MIN;
  const ulong bits = as_uint(is_tiny ? value * 0x1p32f : value);
  const ulong bias = value == 0 ? 0 : !isfinite(value) ? 0x700 : is_tiny ? 0x360 : 0x380;
  return bits >> 31 << 63 | (((bits & 0x7fffffff) << 29) + (bias << 52));
}
#endif

// Stored numbers, without quantization. Floats that go to integers are whole, and saturate.
// Integers wrap.

INLINE number read_as(global const uchar* data, index i, int type) {
#ifndef INTEGERS
  if (type == F32) return ((global const float*)data)[i];
  if (type == F16) return vload_half(i, (global const half*)data);
  if (type == BF16) return as_float((uint)((global const ushort*)data)[i] << 16);
  if (type == U8) return data[i];
#ifdef DOUBLES
  if (type == F64) return ((global const double*)data)[i];
#else
  if (type == F64) return from_f64(((global const ulong*)data)[i]);
#endif
  if (type == U64) return ((global const ulong*)data)[i];
#endif
  return extended(word_at(data, i, size_of(type)), type);
}

INLINE void write_as(global uchar* data, index i, int type, number value) {
#ifdef INTEGERS
  set_word(data, i, size_of(type), type == BOOLEAN ? value != 0 : value);
#else
  if (type == F32) {
    ((global float*)data)[i] = value;
  } else if (type == F16) {
    vstore_half_rte((float)value, i, (global half*)data);
  } else if (type == BF16) {
    const uint bits = as_uint((float)value);
    ((global ushort*)data)[i] = isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  } else if (type == F64) {
#ifdef DOUBLES
    ((global double*)data)[i] = value;
#else
    ((global ulong*)data)[i] = to_f64(value);
#endif
  } else if (type == U8) {
    data[i] = (int)fmin(fmax(value, (number)0), (number)255);
  } else if (type == BOOLEAN) {
    data[i] = value != 0;
  } else {
    const int bits = 8 * size_of(type) - is_signed(type);
    const ulong most = ULONG_MAX >> (64 - bits);
    const number end = 2 * (number)(1ul << (bits - 1));
    const ulong word = value >= end                       ? most
                       : value > 0                        ? (ulong)value
                       : !is_signed(type) || isnan(value) ? 0
                       : value <= -end                    ? ~most
                                                          : (ulong)(long)value;
    set_word(data, i, size_of(type), word);
  }
#endif
}

INLINE number dequantize(number stored, int type, float scale, float zero_point) {
#ifndef INTEGERS
  if (type >= I8) return (stored - zero_point) * scale;
#endif
  return stored;
}

INLINE number quantize(number value, int type, float scale, float zero_point) {
#ifndef INTEGERS
  if (type >= I8 && type < BOOLEAN) {
    return (isnan(value) ? 0 : rint(scale == 1 ? value : value / scale)) + zero_point;
  }
#endif
  return value;
}

#ifdef ONLY_TYPE
#define ANY_TYPE INLINE
#else
#define ANY_TYPE OUTLINE
#endif

ANY_TYPE number load_any(global const uchar* data, index i, int type, float scale,
                         float zero_point) {
  return dequantize(read_as(data, i, type), type, scale, zero_point);
}

ANY_TYPE void store_any(global uchar* data, index i, int type, float scale, float zero_point,
                        number value) {
  write_as(data, i, type, quantize(value, type, scale, zero_point));
}

// The numbers that elements stand for. Stores to integers round half to even.

INLINE number load(Tensor t, index i) {
  if (TYPE_OF(t) == F32) return read_as(t.data, i, F32);
  if (TYPE_OF(t) == U8) return dequantize(t.data[i], U8, t.scale, t.zero_point);
  return load_any(t.data, i, TYPE_OF(t), t.scale, t.zero_point);
}

INLINE void store(Tensor t, index i, number value) {
  if (TYPE_OF(t) == F32) {
    write_as(t.data, i, F32, value);
  } else {
    store_any(t.data, i, TYPE_OF(t), t.scale, t.zero_point, value);
  }
}
