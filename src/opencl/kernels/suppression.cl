// Greedy non-maximum suppression, as in operators/suppression.cpp. A candidate's key has its score
// in the high half and its place among the image's scores in the low one, so the best sorts first.

typedef struct {
  long top_k;
  long limit;
  float score_threshold;
  float iou_threshold;
  float eta;
  float min_size;
  float extra;
  int sorts_corners;
  int skipped_class;
  int unused;
} Suppression;

INLINE ulong key_of(float score, uint place) {
  const uint bits = score == 0 ? 0 : as_uint(score);
  return upsample(bits ^ (as_int(bits) < 0 ? 0 : 0x7fffffff), place);
}

INLINE float score_at(Tensor scores, index image, index label, index i) {
  return load(scores,
              image * scores.strides[0] + label * scores.strides[1] + i * scores.strides[2]);
}

// A bitonic sort by the whole group. All its exchanges put the lesser first, so the keys that would
// fill it up to a power of two need not exist.
INLINE void sort_keys(global ulong* keys, int count) {
  for (int run = 1; run < count; run *= 2) {
    for (int gap = run; gap > 0; gap /= 2) {
      for (int pair = get_local_id(0); 2 * pair - (pair & (gap - 1)) < count; pair += GROUP_SIZE) {
        const int first = 2 * pair - (pair & (gap - 1));
        const int second = first ^ (gap == run ? 2 * gap - 1 : gap);
        if (second >= count) continue;
        const ulong a = keys[first];
        const ulong b = keys[second];
        keys[first] = min(a, b);
        keys[second] = max(a, b);
      }
      barrier(CLK_GLOBAL_MEM_FENCE);
    }
  }
}

INLINE float4 box_at(Tensor boxes, index image, index label, index i) {
  const index first = image * boxes.strides[0] + label * boxes.strides[1] + i * boxes.strides[2];
  return (float4)(load(boxes, first), load(boxes, first + boxes.strides[3]),
                  load(boxes, first + 2 * boxes.strides[3]),
                  load(boxes, first + 3 * boxes.strides[3]));
}

INLINE float4 in_form(float4 box, Suppression how) {
  if (!how.sorts_corners) return box;
  return (float4)(box.z < box.x ? box.z : box.x, box.w < box.y ? box.w : box.y,
                  (box.x < box.z ? box.z : box.x) + how.extra,
                  (box.y < box.w ? box.w : box.y) + how.extra);
}

INLINE float overlap_of(float4 a, float4 b) {
  const float2 shared = fmax(fmin(a.zw, b.zw) - fmax(a.xy, b.xy), 0.0f);
  const float both = shared.x * shared.y;
  if (both == 0) return 0;
  return both / ((a.z - a.x) * (a.w - a.y) + (b.z - b.x) * (b.w - b.y) - both);
}

// A group takes one class of one image, and leaves the kept ones at the start of its keys.
KERNEL suppress(Suppression how, TENSOR(boxes), TENSOR(scores), TENSOR(labels),
                global ulong* all_keys, global float4* all_kept, global int* counts) {
  local int found;
  local float4 waiting[GROUP_SIZE];
  // The largest overlap of each with a kept box.
  local float overlaps[GROUP_SIZE];
  local ulong kinds[GROUP_SIZE];
  OPEN(boxes);
  OPEN(scores);
  OPEN(labels);
  const int id = get_local_id(0);
  index image = get_group_id(0);
  const index label = take_of(&image, scores.sizes[1]);
  const index start = label * scores.sizes[2];
  global ulong* keys = all_keys + get_group_id(0) * scores.sizes[2];
  global float4* kept_boxes = all_kept + get_group_id(0) * how.limit;
#define KIND(key) \
  (labels.type == ABSENT ? 0 : load_word(labels, (index)(uint)(key)*labels.strides[0]))

  if (id == 0) found = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (index i = id; i < scores.sizes[2] && label != how.skipped_class; i += GROUP_SIZE) {
    const float score = score_at(scores, image, label, i);
    if (!(score > how.score_threshold)) continue;
    const float4 box = in_form(box_at(boxes, image, label, i), how);
    const float2 sides = box.zw - box.xy;
    if ((sides.y < sides.x ? sides.y : sides.x) < how.min_size) continue;
    keys[atomic_inc(&found)] = key_of(score, start + i);
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  sort_keys(keys, found);

  // The candidates come a group at a time. All are held against the boxes that are kept so far, and
  // then each that is left is kept in turn, and held against those after it.
  const int count = min((long)found, how.top_k);
  float threshold = how.iou_threshold;
  int kept = 0;
  for (int first = 0; first < count && kept < how.limit; first += GROUP_SIZE) {
    const int size = min(count - first, GROUP_SIZE);
    const ulong key = keys[first + min(id, size - 1)];
    const float4 box = in_form(box_at(boxes, image, label, (uint)key - start), how);
    const ulong kind = KIND(key);
    float overlap = 0;
    for (int i = 0; i < kept && overlap <= threshold; ++i) {
      if (KIND(keys[i]) == kind) overlap = fmax(overlap, overlap_of(box, kept_boxes[i]));
    }
    waiting[id] = box;
    overlaps[id] = overlap;
    kinds[id] = kind;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (int next = 0; next < size && kept < how.limit; ++next) {
      while (next < size && overlaps[next] > threshold) ++next;
      if (next < size) {
        if (id == next) {
          kept_boxes[kept] = box;
          keys[kept] = key;
        }
        if (id > next && kinds[next] == kind) {
          overlaps[id] = overlap = fmax(overlap, overlap_of(box, waiting[next]));
        }
        ++kept;
        if (threshold > 0.5f) threshold *= how.eta;
      }
      barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
  }
  if (id == 0) counts[get_group_id(0)] = kept;
}

// A group sorts the kept ones of all an image's classes, and takes all but the best `capacity` off
// their counts.
KERNEL rank_classes(long classes, long candidates, long limit, long capacity,
                    global const ulong* all_keys, global int* all_counts, global ulong* all_ranked,
                    global int* totals) {
  local int found;
  global const ulong* keys = all_keys + get_group_id(0) * classes * candidates;
  global int* counts = all_counts + get_group_id(0) * classes;
  global ulong* ranked = all_ranked + get_group_id(0) * classes * limit;
  if (get_local_id(0) == 0) found = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (index label = get_local_id(0); label < classes; label += GROUP_SIZE) {
    const int first = atomic_add(&found, counts[label]);
    for (int i = 0; i < counts[label]; ++i) ranked[first + i] = keys[label * candidates + i];
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  sort_keys(ranked, found);
  for (index label = get_local_id(0); label < classes && found > capacity; label += GROUP_SIZE) {
    int count = counts[label];
    while (count > 0 && keys[label * candidates + count - 1] >= ranked[capacity]) --count;
    counts[label] = count;
  }
  if (get_local_id(0) == 0) totals[get_group_id(0)] = min((long)found, capacity);
}

// A work item writes one row of the operator Nms. `ends` has the running total of the counts.
KERNEL list_kept(TENSOR(scores), global const ulong* keys, global const int* ends, TENSOR(indices),
                 TENSOR(values), TENSOR(total)) {
  OPEN(scores);
  OPEN(indices);
  OPEN(values);
  OPEN(total);
  const index row = item_id();
  if (row >= values.sizes[0]) return;
  const index lists = scores.sizes[0] * scores.sizes[1];
  if (row == 0) store_word(total, 0, ends[lists - 1]);
  index list = 0;
  for (index high = lists; list < high;) {
    const index middle = (list + high) / 2;
    if (ends[middle] <= row) {
      list = middle + 1;
    } else {
      high = middle;
    }
  }
  const bool is_used = list < lists;
  const index image = is_used ? list / scores.sizes[1] : 0;
  index label =
      is_used ? (uint)keys[list * scores.sizes[2] + row - (list > 0 ? ends[list - 1] : 0)] : 0;
  const index i = take_of(&label, scores.sizes[2]);
  const index last = row * indices.strides[0] + (indices.sizes[1] - 1) * indices.strides[1];
  store_word(indices, last, i);
  if (indices.sizes[1] > 1) {
    store_word(indices, last - indices.strides[1], label);
    store_word(indices, last - 2 * indices.strides[1], image);
  }
  store(values, row * values.strides[0], is_used ? score_at(scores, image, label, i) : 0);
}

// As BoxCoding.
enum { CENTER_SIZE, CORNER, CORNER_SIZE };

// `priors` has the axes [1, boxes and variances, priors, 4]. `boxes` is dense, and like `offsets`.
KERNEL decode_boxes(TENSOR(offsets), TENSOR(priors), int coding, int variances_applied,
                    global float4* boxes) {
  OPEN(offsets);
  OPEN(priors);
  index image = item_id();
  const index i = take_of(&image, offsets.sizes[2]);
  const index label = take_of(&image, offsets.sizes[1]);
  if (image >= offsets.sizes[0]) return;
  const float4 prior = box_at(priors, 0, 0, i);
  const float4 moves =
      (variances_applied ? 1 : box_at(priors, 0, 1, i)) * box_at(offsets, image, label, i);
  const float2 sides = prior.zw - prior.xy;
  const float2 centre = (prior.xy + prior.zw) * 0.5f + moves.xy * sides;
  const float2 reach = exp(moves.zw) * sides * 0.5f;
  boxes[item_id()] = coding == CENTER_SIZE ? (float4)(centre - reach, centre + reach)
                     : coding == CORNER    ? prior + moves
                                           : prior + moves * sides.xyxy;
}

// A work item writes one row of the operator DetectionOutput. So many keys are ranked for each
// image.
KERNEL list_detections(TENSOR(boxes), TENSOR(scores), global const ulong* ranked, long room,
                       global const int* totals, TENSOR(rows), TENSOR(indices)) {
  OPEN(boxes);
  OPEN(scores);
  OPEN(rows);
  OPEN(indices);
  index image = item_id();
  const index row = take_of(&image, rows.sizes[1]);
  if (image >= rows.sizes[0]) return;
  const bool is_used = row < totals[image];
  index label = is_used ? (uint)ranked[image * room + row] : 0;
  const index i = take_of(&label, scores.sizes[2]);
  const float4 box = is_used ? box_at(boxes, image, label, i) : 0;
  const float values[6] = {
      label, is_used ? score_at(scores, image, label, i) : 0, box.x, box.y, box.z, box.w};
  UNROLL for (int j = 0; j < 6; ++j) {
    store(rows, image * rows.strides[0] + row * rows.strides[1] + j * rows.strides[2], values[j]);
  }
  if (indices.type != ABSENT) {
    store_word(indices, image * indices.strides[0] + row * indices.strides[1], i);
  }
}
