// Compaction in row order, in three launches: each work group counts its pixels, one group turns
// the counts into starting positions, and then each group writes its points.

typedef struct {
  int x;
  int y;
  float strength;
  float scale;
  float orientation;
  int tracking_status;
  float error;
} KeyPoint;

// The sum of `value` over this work item and those before it in the group.
long running_sum(long value, local long* shared) {
  const int id = get_local_id(0);
  for (int distance = 1; distance < get_local_size(0); distance *= 2) {
    shared[id] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id >= distance) value += shared[id - distance];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  return value;
}

// A bit for each of this work item's pixels that reaches the threshold.
uint passing(global const uchar* image, long size, int threshold) {
  const long first = get_global_id(0) * PIXELS;
  uint bits = 0;
#pragma unroll
  for (int i = 0; i < PIXELS; ++i) {
    bits |= (uint)(first + i < size && image[first + i] >= threshold) << i;
  }
  return bits;
}

// Without `writes`, it leaves the group's count in `starts`. Being one kernel, both passes get the
// same work-group size.
kernel void scan_pixels(global const uchar* image, long size, long width, int threshold,
                        global long* starts, int writes, global KeyPoint* points, long capacity) {
  local long shared[MAX_GROUP_SIZE];
  uint bits = passing(image, size, threshold);
  const long through_here = running_sum(popcount(bits), shared);
  if (!writes) {
    if (get_local_id(0) == get_local_size(0) - 1) starts[get_group_id(0)] = through_here;
    return;
  }
  for (long next = starts[get_group_id(0)] + through_here - popcount(bits);
       bits != 0 && next < capacity; ++next) {
    const index pixel = get_global_id(0) * PIXELS + (31 - clz(bits & -bits));
    const KeyPoint point = {pixel % (index)width, pixel / (index)width, image[pixel], 0, 0, 1, 0};
    points[next] = point;
    bits &= bits - 1;
  }
}

kernel void counts_to_starts(global long* starts, long groups, global long* total) {
  local long shared[MAX_GROUP_SIZE];
  const long share = (groups + get_local_size(0) - 1) / get_local_size(0);
  const long begin = get_local_id(0) * share;
  const long end = min(begin + share, groups);
  long own = 0;
  for (long i = begin; i < end; ++i) own += starts[i];
  long next = running_sum(own, shared) - own;
  for (long i = begin; i < end; ++i) {
    const long count = starts[i];
    starts[i] = next;
    next += count;
  }
  if (get_local_id(0) == get_local_size(0) - 1) *total = next;
}
