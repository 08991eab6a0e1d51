// The integral image, whose sums are of the type TOTAL. It is written once: first come the sums of
// each column above each strip, which are few, and then every row of strips is finished on its own.
// Those sums are dense, as [strips down, W, C].

#include "strips.cl"

#ifdef WIDE_FLOATS
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// The sums of so many strips are read together, and so many columns are added up in turn.
#define BATCH 16
#define RUN STRIP_ROWS

KERNEL sum_strips(TENSOR(image), global TOTAL* sums) {
  OPEN(image);
  FOR_STRIP(image);
  float values[STRIP_ROWS];
  read_own_strip(image, y, x, c, values);
  TOTAL sum = 0;
  FOR_ROWS sum += (TOTAL)values[r];
  sums[item_id()] = sum;
}

KERNEL sum_above(long strips, long width, global TOTAL* sums) {
  if (item_id() >= width) return;
  TOTAL above = 0;
  for (index first = 0; first < strips; first += BATCH) {
    global TOTAL* column = sums + first * width + item_id();
    TOTAL own[BATCH];
    UNROLL for (int i = 0; i < BATCH; ++i) own[i] = first + i < strips ? column[i * width] : 0;
    UNROLL for (int i = 0; i < BATCH; ++i) {
      if (first + i < strips) column[i * width] = above;
      above += own[i];
    }
  }
}

// A group goes along one channel's row of strips, a tile at a time.
KERNEL sum_across(TENSOR(image), global const TOTAL* above, TENSOR(out)) {
  // The spare column spreads the rows over the banks.
  local TOTAL tile[STRIP_ROWS][GROUP_SIZE + 1];
  local TOTAL before[STRIP_ROWS][GROUP_SIZE / RUN + 1];
  OPEN(image);
  OPEN(out);
#define SUM(row, column) ((global TOTAL*)out.data)[place_of(out, row, column, c)]
  const int id = get_local_id(0);
  index strip = get_group_id(0);
  const index c = take_of(&strip, image.sizes[2]);
  const index y = strip * STRIP_ROWS;
  // Of row `id`, in the tiles so far.
  TOTAL carried = 0;
  for (index first = 0; first < image.sizes[1]; first += GROUP_SIZE) {
    const index x = first + id;
    float values[STRIP_ROWS];
    read_own_strip(image, y, x, c, values);
    TOTAL sum = x < image.sizes[1] ? above[(strip * image.sizes[1] + x) * image.sizes[2] + c] : 0;
    FOR_ROWS tile[r][id] = sum += (TOTAL)values[r];
    barrier(CLK_LOCAL_MEM_FENCE);
    local TOTAL* run = tile[id % STRIP_ROWS] + id / STRIP_ROWS * RUN;
    sum = 0;
    UNROLL for (int i = 0; i < RUN; ++i) run[i] = sum += run[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id < STRIP_ROWS) {
#pragma unroll 8
      for (int i = 0; i < GROUP_SIZE / RUN; ++i) {
        before[id][i] = carried;
        carried += tile[id][RUN * i + RUN - 1];
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (x < image.sizes[1]) {
      if (y == 0) SUM(0, x + 1) = 0;
      FOR_ROWS {
        if (y + r < image.sizes[0]) SUM(y + r + 1, x + 1) = before[r][id / RUN] + tile[r][id];
      }
    }
  }
  if (id < STRIP_ROWS && y + id < image.sizes[0]) SUM(y + id + 1, 0) = 0;
  if (item_id() == c * GROUP_SIZE) SUM(0, 0) = 0;
}
