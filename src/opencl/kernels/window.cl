// Sliding windows over maps, whose axes are N, C, D, H, W. As WindowAxes in array.hpp.

typedef struct {
  Divisor output;
  Divisor taps;
  long input;
  long stride;
  long dilation;
  long before;
  long after;
} WindowAxis;

typedef struct {
  WindowAxis axes[3];
} Window;

typedef struct {
  index image;
  index at[3];
} Pixel;

INLINE Pixel output_pixel(Window window, index position) {
  Pixel pixel;
  UNROLL for (int i = 2; i >= 0; --i) pixel.at[i] = take(&position, window.axes[i].output);
  pixel.image = position;
  return pixel;
}

// Where the window of an output pixel starts, which may be in the padding.
INLINE Pixel first_tap(Window window, Pixel pixel) {
  UNROLL for (int i = 0; i < 3; ++i) {
    pixel.at[i] = pixel.at[i] * (index)window.axes[i].stride - (index)window.axes[i].before;
  }
  return pixel;
}

INLINE index offset_of(Tensor map, Pixel pixel) {
  return pixel.image * map.strides[0] + pixel.at[0] * map.strides[2] +
         pixel.at[1] * map.strides[3] + pixel.at[2] * map.strides[4];
}

INLINE bool is_inside(Window window, int axis, index position) {
#ifdef LONG_INDEX
  return (ulong)position < (ulong)window.axes[axis].input;
#else
  return (uint)position < (uint)window.axes[axis].input;
#endif
}

// The work of a kernel that treats each channel alone: up to `lanes` channels of one output pixel.
typedef struct {
  Divisor bundles;
  Divisor pixels;
  long items;
  int lanes;
  int channels_last;
} Bundles;

typedef struct {
  Pixel pixel;
  index channel;
  int count;
} Bundle;

INLINE Bundle bundle_of(Bundles bundles, Window window, index channels) {
  index position = item_id();
  const index pixel = bundles.channels_last ? 0 : take(&position, bundles.pixels);
  Bundle bundle;
  bundle.channel = take(&position, bundles.bundles) * bundles.lanes;
  bundle.count = min(channels - bundle.channel, (index)bundles.lanes);
  bundle.pixel = output_pixel(
      window, bundles.channels_last ? position : position * (index)bundles.pixels.value + pixel);
  return bundle;
}

// Runs the statement that follows for the taps that fall inside the input, with their number in
// `tap` and their position in `d`, `h` and `w`.
#define FOR_TAPS(axis, count, position)                                                         \
  for (index count = 0, position = start.at[axis]; count < (index)window.axes[axis].taps.value; \
       ++count, position += (index)window.axes[axis].dilation)                                  \
    if (is_inside(window, axis, position))
#define FOR_EACH_TAP FOR_TAPS(0, tap_d, d) FOR_TAPS(1, tap_h, h) FOR_TAPS(2, tap_w, w)
