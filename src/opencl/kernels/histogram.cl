// Histograms, and the tone curves that come from them.

#include "strips.cl"

// Strips that a work item counts.
#define SHARE 8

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
  const index strips = (tiles.height + STRIP_ROWS - 1) / STRIP_ROWS * tiles.width;
  for (index i = first + get_local_id(0); i < min(first + GROUP_SIZE * SHARE, strips);
       i += GROUP_SIZE) {
    index y = i;
    const index x = take_of(&y, tiles.width);
    y *= STRIP_ROWS;
    float values[STRIP_ROWS];
    read_strip(image, top + y, left + x, c, edges, STRIP_ROWS, values);
    FOR_ROWS {
      if (y + r < (index)tiles.height) atomic_inc(own + (int)values[r]);
    }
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

// A group makes one curve. What is above `most` is shared out evenly. Plain equalisation leaves
// the darkest value out.
KERNEL make_curves(global const uint* counts, long area, uint most, int skips_darkest,
                   global uchar* curves) {
  local uint kept[256];
  local uint excess;
  local int darkest;
#define FOR_BINS for (int i = get_local_id(0); i < 256; i += GROUP_SIZE)
  global const uint* own = counts + 256 * get_group_id(0);
  if (get_local_id(0) == 0) {
    excess = 0;
    darkest = 256;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_BINS {
    if (own[i] > most) atomic_add(&excess, own[i] - most);
    if (skips_darkest && own[i] > 0) atomic_min(&darkest, i);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const int rest = excess % 256;
  const int spacing = 256 / max(rest, 1);
  FOR_BINS {
    kept[i] = i == darkest
                  ? 0
                  : min(own[i], most) + excess / 256 + (i % spacing == 0 && i / spacing < rest);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  const long total = area - (darkest < 256 ? own[darkest] : 0);
  FOR_BINS {
    ulong below = 0;
#pragma unroll 8
    for (int j = 0; j <= i; ++j) below += kept[j];
    curves[256 * get_group_id(0) + i] =
        total == 0 ? darkest : (int)rint((float)below * (255 / (float)total));
  }
}

// Blends the curves of the four tiles whose centres are around a pixel.
KERNEL apply_curves(TENSOR(image), TENSOR(out), Tiles tiles, global const uchar* curves) {
  OPEN(image);
  OPEN(out);
  FOR_STRIP(out);
  float values[STRIP_ROWS];
  read_own_strip(image, y, x, c, values);
  curves += 256 * c * (index)(tiles.down * tiles.across);
  if (tiles.down * tiles.across == 1) {
    FOR_ROWS values[r] = curves[(int)values[r]];
  } else {
    FOR_ROWS {
      const float2 place = (float2)(x, y + r) * (1 / (float2)(tiles.width, tiles.height)) - 0.5f;
      const float2 share = place - floor(place);
      const int2 before = convert_int2(floor(place));
#define CURVE(below, right)                                                           \
  curves[256 * (clamp(before.y + below, 0, (int)tiles.down - 1) * (int)tiles.across + \
                clamp(before.x + right, 0, (int)tiles.across - 1)) +                  \
         (int)values[r]]
#define ROW(below) (CURVE(below, 0) * (1 - share.x) + CURVE(below, 1) * share.x)
      values[r] = ROW(0) * (1 - share.y) + ROW(1) * share.y;
    }
  }
  write_strip(out, y, x, c, STRIP_ROWS, values);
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
