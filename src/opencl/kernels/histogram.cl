// Histograms, and the tone curves that come from them.

#include "image.cl"

// Pixels that a work item counts.
#define SHARE 64

typedef struct {
  long down;
  long across;
  long height;
  long width;
} Tiles;

// `counts` is [channel, tile, 256], and starts at 0. So many groups share each tile, which may
// reach past the image.
KERNEL count_bytes(TENSOR(image), Tiles tiles, long groups, global uint* counts) {
  local uint own[256];
  OPEN(image);
  for (int i = get_local_id(0); i < 256; i += GROUP_SIZE) own[i] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  index table = get_group_id(0);
  const index first = take_of(&table, groups) * GROUP_SIZE * SHARE;
  index c = table;
  const index left = take_of(&c, tiles.across) * tiles.width;
  const index top = take_of(&c, tiles.down) * tiles.height;
  const Edges edges = {BORDER_REFLECT, BORDER_REFLECT, 0};
  for (index i = first + get_local_id(0);
       i < min(first + GROUP_SIZE * SHARE, (index)(tiles.height * tiles.width)); i += GROUP_SIZE) {
    index y = i;
    const index x = take_of(&y, tiles.width);
    atomic_inc(own + byte_at(image, source_of(top + y, image.sizes[0], edges),
                             source_of(left + x, image.sizes[1], edges), c));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = get_local_id(0); i < 256; i += GROUP_SIZE) {
    if (own[i] != 0) atomic_add(counts + 256 * table + i, own[i]);
  }
}

// In these two, `edges` has the least value of each bin, and of what comes after the last.

KERNEL bin_bytes(global const uint* counts, global const float* edges, TENSOR(out)) {
  OPEN(out);
  FOR_PIXEL(out, item_id());
  ulong total = 0;
  for (int value = clamp(ceil(edges[x]), 0.0f, 256.0f); value < fmin(edges[x + 1], 256.0f);
       ++value) {
    total += counts[256 * y + value];
  }
  store_word(out, place_of(out, y, x, 0), total);
}

KERNEL count_floats(TENSOR(image), global const float* edges, int bins, global uint* counts) {
  OPEN(image);
  FOR_ELEMENT(image);
  const float value = pixel(image, y, x, c);
  if (!(value >= edges[0] && value < edges[bins])) return;
  int bin = 0;
  for (int end = bins; end - bin > 1;) {
    const int middle = (bin + end) / 2;
    if (value >= edges[middle]) {
      bin = middle;
    } else {
      end = middle;
    }
  }
  atomic_inc(counts + c * bins + bin);
}

// A work item makes one curve. What is above `most` is shared out evenly. Plain equalisation leaves
// the darkest value out.
KERNEL make_curves(long tables, global const uint* counts, long area, long most, int skips_darkest,
                   global uchar* curves) {
  if (item_id() >= tables) return;
  global const uint* own = counts + 256 * item_id();
  long excess = 0;
  int darkest = -1;
  for (int i = 0; i < 256; ++i) {
    excess += max(own[i] - most, 0l);
    if (skips_darkest && darkest < 0 && own[i] > 0) darkest = i;
  }
  const long total = area - (darkest < 0 ? 0 : own[darkest]);
  const int rest = excess % 256;
  const int spacing = 256 / max(rest, 1);
  long below = 0;
  for (int i = 0; i < 256; ++i) {
    if (i != darkest) {
      below += min((long)own[i], most) + excess / 256 + (i % spacing == 0 && i / spacing < rest);
    }
    curves[256 * item_id() + i] =
        total == 0 ? darkest : (int)rint((float)below * (255 / (float)total));
  }
}

// Blends the curves of the four tiles whose centres are around a pixel.
KERNEL apply_curves(TENSOR(image), TENSOR(out), Tiles tiles, global const uchar* curves) {
  OPEN(image);
  OPEN(out);
  FOR_ELEMENT(out);
  global const uchar* first =
      curves + 256 * c * (index)(tiles.down * tiles.across) + byte_at(image, y, x, c);
  const float2 place = (float2)(x, y) * (1 / (float2)(tiles.width, tiles.height)) - 0.5f;
  const float2 share = place - floor(place);
  const int2 before = convert_int2(floor(place));
#define CURVE(below, right)                                                          \
  first[256 * (clamp(before.y + below, 0, (int)tiles.down - 1) * (int)tiles.across + \
               clamp(before.x + right, 0, (int)tiles.across - 1))]
#define ROW(below) (CURVE(below, 0) * (1 - share.x) + CURVE(below, 1) * share.x)
  set_pixel(out, y, x, c, ROW(0) * (1 - share.y) + ROW(1) * share.y);
}

// From the two extremes, and their pixels' numbers.
KERNEL place_extremes(TENSOR(found), global const long* numbers, long width, TENSOR(values),
                      TENSOR(places)) {
  OPEN(found);
  OPEN(values);
  OPEN(places);
  const index end = item_id();
  if (end >= 2) return;
  const float value = load(found, end);
  store(values, end * values.strides[0], value);
  store_word(places, place_of(places, end, 0, 0), isnan(value) ? -1 : numbers[end] % width);
  store_word(places, place_of(places, end, 1, 0), isnan(value) ? -1 : numbers[end] / width);
}
