// What becomes of a product's sums, as Epilogue in engines/epilogue.hpp. With BYTES they are
// integers.

#include "activations.cl"
#include "quads.cl"
#include "window.cl"

#ifdef BYTES
typedef int sum;
typedef int4 sum4;
#else
typedef float sum;
typedef float4 sum4;
#endif

typedef struct {
  Activation activation;
  float alpha;
  float beta;
  int x_zero_point;
  int zero_point;
  int low;
  int high;
} Epilogue;

// The lists are by channel. Only bytes have `zero_points`, which are those of the weights.
#define EPILOGUE                                                                       \
  global const float *scales, global const sum *biases, global const int *zero_points, \
      Epilogue epilogue

#define CHANNEL_QUAD(list, first, count)                                           \
  {                                                                                \
    list[first], list[first + min(1, count - 1)], list[first + min(2, count - 1)], \
        list[first + count - 1]                                                    \
  }

typedef struct {
  float4 scale;
  sum4 bias;
  int count;
} Channels;

INLINE Channels channels_at(index first, int count, EPILOGUE) {
  Channels channels = {(float4)epilogue.alpha, (sum4)0, count};
  if (scales) {
    const float4 own = CHANNEL_QUAD(scales, first, count);
    channels.scale = own;
  }
  if (biases) {
    const sum4 own = CHANNEL_QUAD(biases, first, count);
    channels.bias = own * (sum)epilogue.beta;
  }
  return channels;
}

#define CHANNELS_AT(first, count) channels_at(first, count, scales, biases, zero_points, epilogue)

INLINE float4 load_channels(Tensor map, index at, Channels channels) {
  return map.type == ABSENT ? 0 : load4(map, at, map.strides[1], channels.count);
}

INLINE void finish(Tensor out, index at, sum4 sums, float4 addend, Channels channels,
                   Epilogue epilogue) {
#ifdef BYTES
  const int4 total = as_int4(as_uint4(sums) + as_uint4(channels.bias));
  if (out.type == I32) {
    global int* first = (global int*)out.data + at;
    first[0] = total.x;
    if (channels.count > 1) first[out.strides[1]] = total.y;
    if (channels.count > 2) first[2 * out.strides[1]] = total.z;
    if (channels.count > 3) first[3 * out.strides[1]] = total.w;
    return;
  }
  const float4 steps = rint(convert_float4(total) * channels.scale) + epilogue.zero_point;
  const float4 values = fmin(fmax(steps, (float)epilogue.low), (float)epilogue.high);
#else
  const float4 values =
      activate4(fma(sums, channels.scale, channels.bias) + addend, epilogue.activation);
#endif
  store4(out, at, out.strides[1], channels.count, values);
}
