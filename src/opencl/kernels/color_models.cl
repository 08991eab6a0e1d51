// HSV, Lab and mosaics. Each follows the CPU's arithmetic step by step.

#include "image.cl"

// As ColorSpaceMap.
enum { TO_HSV, FROM_HSV, TO_LAB, FROM_LAB };
typedef struct {
  int kind;
  float matrix[9];
  float power[6];
} ColorSpaceMap;

#define LAB_KNEE 0.008856f

INLINE float ratio(float a, float unit, float divisor, bool in_bytes) {
  if (!in_bytes) return a * (unit / fmax(divisor, 1e-30f));
  return floor(a * rint(4096 * unit / fmax(divisor, 1.0f)) * 0x1p-12f + 0.5f);
}

INLINE float3 to_hsv(float3 p, bool in_bytes) {
  const float value = fmax(fmax(p.x, p.y), p.z);
  const float chroma = value - fmin(fmin(p.x, p.y), p.z);
  const float sixths = value == p.x   ? p.y - p.z
                       : value == p.y ? p.z - p.x + 2 * chroma
                                      : p.x - p.y + 4 * chroma;
  const float turn = in_bytes ? 180 : 360;
  const float hue = ratio(sixths, in_bytes ? 30 : 60, chroma, in_bytes);
  return (float3)(hue < 0 ? hue + turn : hue,
                  ratio(chroma, in_bytes ? 255 : 1, fabs(value), in_bytes), value);
}

INLINE float3 from_hsv(float3 p, bool in_bytes) {
  const float chroma = p.z * (p.y * (in_bytes ? 1.0f / 255 : 1));
  const float3 turns = p.x * (in_bytes ? 1.0f / 180 : 1.0f / 360) - (float3)(0, 1, 2) * (1.0f / 3);
  return p.z - chroma * clamp(fabs(turns - rint(turns)) * 6 - 1, 0.0f, 1.0f);
}

INLINE float3 cube_root(float3 x) {
  float3 r = as_float3(0x54a21d2a - convert_int3_rte(convert_float3(as_int3(x)) * (1.0f / 3)));
  const float3 miss = 1 - x * r * (r * r);
  r = r + r * miss * (1.0f / 3 + 2.0f / 9 * miss);
  r = r * (4.0f / 3 - x * (1.0f / 3) * r * (r * r));
  return x * r * r;
}

INLINE float3 mixed(const float* m, float3 p) {
  return (float3)(m[0], m[3], m[6]) * p.x + (float3)(m[1], m[4], m[7]) * p.y +
         (float3)(m[2], m[5], m[8]) * p.z;
}

INLINE float3 to_lab(const ColorSpaceMap* map, float3 p, bool in_bytes) {
  const float3 x = in_bytes ? p * (1.0f / 255) : clamp(p, 0.0f, 1.0f);
  const float3 t = x * (1 / 1.055f) + 0.055f / 1.055f;
  float3 power = map->power[0];
  UNROLL for (int i = 1; i < 6; ++i) power = power * sqrt(t) + map->power[i];
  const float3 linear = x > 0.04045f ? t * t * power : x * (1 / 12.92f);
  const float3 light = in_bytes
                           ? floor(mixed(map->matrix, rint(linear * 2040)) + 0.5f) * (1.0f / 2040)
                           : mixed(map->matrix, linear);
  const float3 f =
      light > LAB_KNEE ? cube_root(fmax(light, LAB_KNEE)) : light * 7.787f + 16.0f / 116;
  const float middle = in_bytes ? 128 : 0;
  return (float3)(in_bytes ? f.y * 296 - 40.8f : f.y * 116 - 16, (f.x - f.y) * 500 + middle,
                  (f.y - f.z) * 200 + middle);
}

INLINE float3 from_lab(const ColorSpaceMap* map, float3 p, bool in_bytes) {
  const float middle = in_bytes ? 128 : 0;
  const float luma = p.x * (in_bytes ? 1 / 295.8f : 1.0f / 116) + 16.0f / 116;
  const float3 f = (float3)(luma + (p.y - middle) * 0.002f, luma, luma - (p.z - middle) * 0.005f);
  const float3 cube = f * f * f;
  const float3 light = cube > LAB_KNEE ? cube : (f - 16.0f / 116) * (1 / 7.787f);
  const float3 linear = clamp(mixed(map->matrix, light), 0.0f, 1.0f);
  const float3 root = cube_root(fmax(linear, 0.0031308f));
  const float white = in_bytes ? 255 : 1;
  return linear > 0.0031308f ? root * sqrt(sqrt(root)) * (1.055f * white) - 0.055f * white
                             : linear * (12.92f * white);
}

INLINE void set_colour(Tensor out, index y, index x, float3 colour, int blue_first, float opaque) {
  set_pixel(out, y, x, blue_first ? 2 : 0, colour.x);
  set_pixel(out, y, x, 1, colour.y);
  set_pixel(out, y, x, blue_first ? 0 : 2, colour.z);
  if (out.sizes[2] == 4) set_pixel(out, y, x, 3, opaque);
}

KERNEL change_color_space(TENSOR(image), TENSOR(out), ColorSpaceMap map, int reads_blue_first,
                          int blue_first, float opaque) {
  OPEN(image);
  OPEN(out);
  FOR_PIXEL(out, item_id());
  const bool in_bytes = image.type == U8;
  const float3 p = (float3)(pixel(image, y, x, reads_blue_first ? 2 : 0), pixel(image, y, x, 1),
                            pixel(image, y, x, reads_blue_first ? 0 : 2));
  const float3 colour = map.kind == TO_HSV     ? to_hsv(p, in_bytes)
                        : map.kind == FROM_HSV ? from_hsv(p, in_bytes)
                        : map.kind == TO_LAB   ? to_lab(&map, p, in_bytes)
                                               : from_lab(&map, p, in_bytes);
  set_colour(out, y, x, colour, blue_first, opaque);
}

// `red` is its row and column in the first square.
KERNEL demosaic(TENSOR(image), TENSOR(out), int2 red, int blue_first, float opaque) {
  OPEN(image);
  OPEN(out);
  FOR_PIXEL(out, item_id());
  const index row = clamp(y, (index)1, out.sizes[0] - 2);
  const index column = clamp(x, (index)1, out.sizes[1] - 2);
#define AT(down, across) (int)load_integer(image, place_of(image, row + down, column + across, 0))
  const int sideways = AT(0, -1) + AT(0, 1);
  const int upwards = AT(-1, 0) + AT(1, 0);
  const bool is_blue_row = (row + red.x) % 2;
  // The row's own colour, green, and the third.
  const int3 found = (column + red.y) % 2 == is_blue_row
                         ? (int3)(AT(0, 0), (sideways + upwards + 2) >> 2,
                                  (AT(-1, -1) + AT(-1, 1) + AT(1, -1) + AT(1, 1) + 2) >> 2)
                         : (int3)((sideways + 1) >> 1, AT(0, 0), (upwards + 1) >> 1);
  set_colour(out, y, x, convert_float3(found), blue_first != is_blue_row, opaque);
}
