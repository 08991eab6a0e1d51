// Functions of single pixels, as PixelMap has them, and colour conversions.

#include "image.cl"
#include "walk.cl"

enum {
  SCALE,
  WEIGHTED_SUM,
  PRODUCT,
  ADD_SQUARE,
  ABSOLUTE_DIFFERENCE,
  MINIMUM,
  MAXIMUM,
  L1,
  L2,
  PHASE,
  STRETCH,
  CHOOSE,
  SHIFT,
  BITWISE_AND,
  BITWISE_OR,
  BITWISE_XOR,
  BITWISE_NOT
};

INLINE float of_floats(float a, float b, int function, float4 p) {
  switch (function) {
    case SCALE: return p.x * a + p.y;
    case WEIGHTED_SUM: return p.x * a + p.y * b + p.z;
    case PRODUCT: return a * b * p.x;
    case ADD_SQUARE: return b + (p.y == 1 ? floor(a * a * p.x) : a * a * p.x);
    case ABSOLUTE_DIFFERENCE: return fabs(a - b);
    case MINIMUM: return isnan(a) || a < b ? a : b;
    case MAXIMUM: return isnan(a) || a > b ? a : b;
    case L1: return fabs(a) + fabs(b);
    case L2: return sqrt(a * a + b * b);
    case PHASE: {
      float angle = turns_of(b, a) * p.x;
      if (p.z == 1) angle = rint(angle);
      if (angle >= p.y) angle -= p.y;
      return angle >= p.y ? angle - p.y : angle;
    }
    case STRETCH: return (a - p.x) / p.y * p.z + p.w;
    default: {
      const float chosen = a >= p.x && a <= p.y ? p.z : p.w;
      return isnan(chosen) ? a : chosen;
    }
  }
}

KERNEL map_floats(Walk walk, TENSOR(out), TENSOR(left), TENSOR(right), int function, float4 p) {
  WALK;
  OPEN(out);
  OPEN(left);
  OPEN(right);
  const float4 a = LOAD(left, 1);
  const float4 b = LOAD(right, 2);
  STORE(out, (float4)(of_floats(a.x, b.x, function, p), of_floats(a.y, b.y, function, p),
                      of_floats(a.z, b.z, function, p), of_floats(a.w, b.w, function, p)));
}

// A true bool has them all.
INLINE long bits_at(Tensor t, index i) {
  return t.type == BOOLEAN ? -load_integer(t, i) : load_integer(t, i);
}

KERNEL map_integers(Walk walk, TENSOR(out), TENSOR(left), TENSOR(right), int function, float4 p) {
  WALK;
  OPEN(out);
  OPEN(left);
  OPEN(right);
  const long most = LONG_MAX >> (63 - 8 * size_of(out.type) + is_signed(out.type));
  for (int i = 0; i < place.count; ++i) {
    const long a = bits_at(left, place.at[1] + i * place.step[1]);
    const long b = bits_at(right, place.at[2] + i * place.step[2]);
    const long shifted = p.x < 0 ? a >> (int)-p.x : a << (int)p.x;
    const long value =
        function == SHIFT
            ? (p.y == 1 ? shifted : clamp(shifted, is_signed(out.type) ? ~most : 0, most))
        : function == BITWISE_AND ? a & b
        : function == BITWISE_OR  ? a | b
        : function == BITWISE_XOR ? a ^ b
                                  : ~a;
    store_word(out, place.at[0] + i * place.step[0], value);
  }
}

// `range` has the image's least and greatest values.
KERNEL normalize_range(TENSOR(image), TENSOR(out), global const float* range, float low,
                       float span) {
  OPEN(image);
  OPEN(out);
  FOR_ELEMENT(out);
  const float4 p = (float4)(range[0], range[1] > range[0] ? range[1] - range[0] : 1, span, low);
  set_pixel(out, y, x, c, of_floats(pixel(image, y, x, c), 0, STRETCH, p));
}

// `bounds` has each channel's low and high.
KERNEL in_range(TENSOR(image), TENSOR(out), global const float* bounds) {
  OPEN(image);
  OPEN(out);
  FOR_PIXEL(out, item_id());
  bool is_inside = true;
  for (int c = 0; c < image.sizes[2]; ++c) {
    const float value = pixel(image, y, x, c);
    is_inside = is_inside && value >= bounds[2 * c] && value <= bounds[2 * c + 1];
  }
  out.data[place_of(out, y, x, 0)] = is_inside ? 255 : 0;
}

#define COLOR_BITS 20

// Among the RGB formats, from grey, and but for bytes to grey. `luma` ends with a new alpha.
KERNEL recolor(TENSOR(image), TENSOR(out), int swaps, float4 luma) {
  OPEN(image);
  OPEN(out);
  FOR_PIXEL(out, item_id());
  const float first = pixel(image, y, x, swaps ? 2 : 0);
  const float green = pixel(image, y, x, 1);
  const float last = pixel(image, y, x, swaps ? 0 : 2);
  if (out.sizes[2] == 1) {
    set_pixel(out, y, x, 0, first * luma.x + green * luma.y + last * luma.z);
    return;
  }
  set_pixel(out, y, x, 0, first);
  set_pixel(out, y, x, 1, green);
  set_pixel(out, y, x, 2, last);
  if (out.sizes[2] == 4) {
    set_pixel(out, y, x, 3, image.sizes[2] == 4 ? pixel(image, y, x, 3) : luma.w);
  }
}

// Makes a plane of bytes from three weights and a bias. Its pixels are `step` apart in the picture,
// and the source's `source_step`. Each is the mean over a `block`. All these are (y, x).
KERNEL weigh_channels(TENSOR(image), TENSOR(out), int4 weights, int2 source_step, int2 step,
                      int2 block) {
  OPEN(image);
  OPEN(out);
  FOR_PIXEL(out, item_id());
  int sum = block.x * block.y / 2;
  for (int i = 0; i < block.x; ++i) {
    for (int j = 0; j < block.y; ++j) {
      const index row = (y * step.x + i) >> (source_step.x - 1);
      const index column = (x * step.y + j) >> (source_step.y - 1);
      sum += clamp(
          (weights.x * byte_at(image, row, column, 0) + weights.y * byte_at(image, row, column, 1) +
           weights.z * byte_at(image, row, column, 2) + weights.w) >>
              COLOR_BITS,
          0, 255);
    }
  }
  out.data[place_of(out, y, x, 0)] = sum >> (block.x + block.y - 2);
}

// `tints` are those of U on blue and on green, and of V on green and on red.
KERNEL from_yuv(TENSOR(luma), TENSOR(us), TENSOR(vs), TENSOR(out), int2 step, int black, int gain,
                int4 tints, int blue_first) {
  OPEN(luma);
  OPEN(us);
  OPEN(vs);
  OPEN(out);
  FOR_PIXEL(out, item_id());
  const int base = max(byte_at(luma, y, x, 0) - black, 0) * gain + (1 << (COLOR_BITS - 1));
  const int u = byte_at(us, y >> (step.x - 1), x >> (step.y - 1), 0) - 128;
  const int v = byte_at(vs, y >> (step.x - 1), x >> (step.y - 1), 0) - 128;
#define PUT(c, tint) out.data[place_of(out, y, x, c)] = clamp((base + tint) >> COLOR_BITS, 0, 255)
  PUT(blue_first ? 0 : 2, u * tints.x);
  PUT(1, u * tints.y + v * tints.z);
  PUT(blue_first ? 2 : 0, v * tints.w);
  if (out.sizes[2] == 4) out.data[place_of(out, y, x, 3)] = 255;
}
