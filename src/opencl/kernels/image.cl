// Images have the axes H, W, C, and can be read anywhere.

// As Border.
enum { BORDER_CONSTANT, BORDER_REPLICATE, BORDER_REFLECT, BORDER_SYMMETRIC };

typedef struct {
  int before;
  int after;
  float value;
} Edges;

OUTLINE index beyond(index i, index size, int border) {
  if (border == BORDER_CONSTANT) return -1;
  if (border == BORDER_REPLICATE || size == 1) return i < 0 ? 0 : size - 1;
  const index repeated = border == BORDER_SYMMETRIC;
  const index period = 2 * (size - 1 + repeated);
  const index place = (i % period + period) % period;
  return place < size ? place : period - repeated - place;
}

// Negative where the constant stands.
INLINE index source_of(index i, index size, Edges edges) {
  return i >= 0 && i < size ? i : beyond(i, size, i < 0 ? edges.before : edges.after);
}

INLINE index place_of(Tensor image, index y, index x, index c) {
  return y * image.strides[0] + x * image.strides[1] + c * image.strides[2];
}
INLINE number pixel(Tensor image, index y, index x, index c) {
  const index at = place_of(image, y, x, c);
  return image.type == U8 ? image.data[at] : load(image, at);
}

// Rounds half to even and saturates. NaN gives 0.
INLINE int nearest_within(float value, float low, float high) {
  return rint(fmin(fmax(low < 0 && isnan(value) ? 0 : value, low), high));
}

INLINE void set_pixel(Tensor image, index y, index x, index c, number value) {
  const index at = place_of(image, y, x, c);
#if !defined(INTEGERS) && !defined(DOUBLES)
  if (image.type == U8) {
    image.data[at] = nearest_within(value, 0, UCHAR_MAX);
    return;
  }
#endif
  store(image, at, value);
}

INLINE int byte_at(Tensor image, index y, index x, index c) {
  return image.data[place_of(image, y, x, c)];
}

INLINE number pixel_or_border(Tensor image, index y, index x, index c, Edges edges) {
  const index row = source_of(y, image.sizes[0], edges);
  const index column = source_of(x, image.sizes[1], edges);
  return (row | column) < 0 ? edges.value : pixel(image, row, column, c);
}

// Begin a kernel whose work item has the pixel y, x of an image, or its channel c.
#define FOR_PIXEL(image, rest)                 \
  index y = rest;                              \
  const index x = take_of(&y, image.sizes[1]); \
  if (y >= image.sizes[0]) return
#define FOR_ELEMENT(image)                                \
  index pixel_number = item_id();                         \
  const index c = take_of(&pixel_number, image.sizes[2]); \
  FOR_PIXEL(image, pixel_number)

// The direction of (x, y) in turns, from 0 to 1, with the very bits of the CPU's.
INLINE float turns_of(float y, float x) {
  const float across = fabs(x);
  const float down = fabs(y);
  const float longer = fmax(across, down);
  const float t = longer == 0 ? 0 : fmin(across, down) / longer;
  const float fit[] = {0.00108410011f, -0.00534818741f, 0.0126723992f, -0.0210614633f,
                       0.0315251052f,  -0.0530262366f,  0.159154326f};
  float sum = fit[0];
  UNROLL for (int i = 1; i < 7; ++i) sum = sum * (t * t) + fit[i];
  float angle = sum * t;
  if (down > across) angle = 0.25f - angle;
  if (x < 0) angle = 0.5f - angle;
  return y < 0 ? 1 - angle : angle;
}
