// Convolution in which each output channel reads one input channel. The weights are [D, H, W, C].

#include "epilogue.cl"

#ifndef BYTES
// With no branch between them, its loads are all under way at once.
INLINE float4 three_by_three(Window window, Pixel start, Tensor x, index channel, Tensor weights) {
  const index first = offset_of(x, start) + channel;
  float4 values[9];
  UNROLL for (int tap = 0; tap < 9; ++tap) {
    const index down = tap / 3 * (index)window.axes[1].dilation;
    const index across = tap % 3 * (index)window.axes[2].dilation;
    values[tap] =
        is_inside(window, 1, start.at[1] + down) && is_inside(window, 2, start.at[2] + across)
            ? load_vector(x.data, first + down * x.strides[3] + across * x.strides[4], TYPE_OF(x))
            : 0;
  }
  float4 sums = 0;
  UNROLL for (int tap = 0; tap < 9; ++tap) {
    sums = fma(values[tap], load_vector(weights.data, tap * weights.sizes[3] + channel, TYPE_OF(x)),
               sums);
  }
  return sums;
}
#endif

// `is_usual` tells of a 3x3 window on a map of whole quads.
KERNEL depthwise(Bundles bundles, Window window, TENSOR(x), TENSOR(weights), TENSOR(out),
                 TENSOR(residual), EPILOGUE, Divisor multiplier, int is_usual) {
  if (item_id() >= bundles.items) return;
  OPEN(x);
  OPEN(weights);
  OPEN(out);
  OPEN(residual);
  const Bundle bundle = bundle_of(bundles, window, out.sizes[1]);
  const Pixel start = first_tap(window, bundle.pixel);
  index source = bundle.channel;
  take(&source, multiplier);
  sum4 sums = 0;
#ifdef BYTES
  const int4 zeros = CHANNEL_QUAD(zero_points, bundle.channel, bundle.count);
#else
  if (is_usual && has_vectors(TYPE_OF(x)) && is_aligned(x.data, 4 * size_of(TYPE_OF(x)))) {
    sums = three_by_three(window, start, x, bundle.channel, weights);
  } else
#endif
  FOR_EACH_TAP {
    const Pixel tap = {start.image, {d, h, w}};
    const float4 values =
        load4(x, offset_of(x, tap) + source * x.strides[1], x.strides[1], bundle.count);
    const float4 factors = load4(weights,
                                 tap_d * weights.strides[0] + tap_h * weights.strides[1] +
                                     tap_w * weights.strides[2] + bundle.channel,
                                 1, bundle.count);
#ifdef BYTES
    sums += (convert_int4(values) - epilogue.x_zero_point) * (convert_int4(factors) - zeros);
#else
      sums = fma(values, factors, sums);
#endif
  }
  const Channels channels = CHANNELS_AT(bundle.channel, bundle.count);
  const float4 addend = load_channels(
      residual, offset_of(residual, bundle.pixel) + bundle.channel * residual.strides[1], channels);
  finish(out, offset_of(out, bundle.pixel) + bundle.channel * out.strides[1], sums, addend,
         channels, epilogue);
}
