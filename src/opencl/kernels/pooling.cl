// Pooling. Quantized tensors come as their stored numbers.

#include "quads.cl"
#include "window.cl"

// As PoolingKind.
enum { POOL_MAX, POOL_AVERAGE, POOL_L2 };

// In ceil mode the last window may reach past the padding, and those taps do not count.
INLINE index taps_within_padding(Window window, Pixel start) {
  index count = 1;
  UNROLL for (int i = 0; i < 3; ++i) {
    const WindowAxis axis = window.axes[i];
    const index room = (index)(axis.input + axis.after) - start.at[i];
    count *= min((room + (index)axis.dilation - 1) / (index)axis.dilation, (index)axis.taps.value);
  }
  return count;
}

#define BEGIN_POOLING                                             \
  if (item_id() >= bundles.items) return;                         \
  OPEN(x);                                                        \
  OPEN(out);                                                      \
  const Bundle bundle = bundle_of(bundles, window, out.sizes[1]); \
  const Pixel start = first_tap(window, bundle.pixel)
#define TAP_VALUES                                                                     \
  load4(x,                                                                             \
        start.image* x.strides[0] + bundle.channel * x.strides[1] + d * x.strides[2] + \
            h * x.strides[3] + w * x.strides[4],                                       \
        x.strides[1], bundle.count)
#define PLACE_IN(map) (offset_of(map, bundle.pixel) + bundle.channel * map.strides[1])

KERNEL pool(Bundles bundles, Window window, TENSOR(x), TENSOR(out), int kind, int counts_padding) {
  BEGIN_POOLING;
  float4 total = kind == POOL_MAX ? -INFINITY : 0;
  float4 lost = 0;
  index count = 0;
  FOR_EACH_TAP {
    const float4 values = TAP_VALUES;
    if (kind == POOL_MAX) {
      total = select(total, values, values > total || isnan(values));
    } else {
      ADD_COMPENSATED(float4, total, lost, kind == POOL_L2 ? values * values : values);
    }
    ++count;
  }
  if (kind != POOL_MAX) total = COMPENSATED_TOTAL(total, lost);
  if (kind == POOL_AVERAGE) {
    total /= (float)max(counts_padding ? taps_within_padding(window, start) : count, (index)1);
  }
  store4(out, PLACE_IN(out), out.strides[1], bundle.count, kind == POOL_L2 ? sqrt(total) : total);
}

#ifndef ONLY_TYPE

// One channel at a time.
KERNEL pool_with_indices(Bundles bundles, Window window, TENSOR(x), TENSOR(out), TENSOR(indices)) {
  BEGIN_POOLING;
  OPEN(indices);
  float largest = -INFINITY;
  index where = -1;
  FOR_EACH_TAP {
    const float value = TAP_VALUES.x;
    if (where < 0 || value > largest || (isnan(value) && !isnan(largest))) {
      largest = value;
      where = (d * x.sizes[3] + h) * x.sizes[4] + w;
    }
  }
  store(out, PLACE_IN(out), largest);
  store_word(indices, PLACE_IN(indices), where);
}

KERNEL average_bytes(Bundles bundles, Window window, TENSOR(x), TENSOR(out), int counts_padding,
                     float ratio, int x_zero_point, int zero_point) {
  BEGIN_POOLING;
  int4 total = 0;
  index count = 0;
  FOR_EACH_TAP {
    total += convert_int4(TAP_VALUES) - x_zero_point;
    ++count;
  }
  const float multiplier =
      ratio / max(counts_padding ? taps_within_padding(window, start) : count, (index)1);
  store4(out, PLACE_IN(out), out.strides[1], bundle.count,
         rint(convert_float4(total) * multiplier) + zero_point);
}

#endif
