// A stable merge sort of each line, in which every element finds its own place. Only the first
// `kept` of a run are kept. Keys and positions are dense, as [line, length].

#define FIRST_RUN 16

// Unsigned, in the order of the values. NaN is the largest, and the two zeros are equal.
INLINE ulong key_of(ulong word, int type) {
  if (type > F64) return extended(word, type) ^ (is_signed(type) ? LONG_MIN : 0);
  const ulong sign = 1ul << (8 * size_of(type) - 1);
  const ulong infinity = type == F32    ? 0x7f800000
                         : type == F16  ? 0x7c00
                         : type == BF16 ? 0x7f80
                                        : 0x7ff0000000000000;
  const ulong size = word & ~sign;
  return size > infinity ? ULONG_MAX : word & sign ? sign - size : sign + size;
}

KERNEL sort_runs(TENSOR(x), ulong flip, global ulong* keys, global int* positions) {
  OPEN(x);
  const index length = x.sizes[1];
  index outer = item_id();
  const index i = take_of(&outer, length);
  const index inner = take_of(&outer, x.sizes[2]);
  if (outer >= x.sizes[0]) return;
#define KEY(j)                                                                                    \
  (key_of(load_word(x, outer * x.strides[0] + (j)*x.strides[1] + inner * x.strides[2]), x.type) ^ \
   flip)
  const ulong own = KEY(i);
  const index begin = i / FIRST_RUN * FIRST_RUN;
  index place = item_id() - i + begin;
  for (index j = begin; j < min(begin + FIRST_RUN, length); ++j) {
    const ulong other = KEY(j);
    place += other < own || (other == own && j < i);
  }
  keys[place] = own;
  positions[place] = i;
}

KERNEL merge_runs(long items, long length, long run, long kept, global const ulong* keys,
                  global const int* positions, global ulong* merged_keys,
                  global int* merged_positions) {
  if (item_id() >= items) return;
  const index i = item_id() % (index)length;
  const index line = item_id() - i;
  const index within = i & (run - 1);
  if (within >= kept) return;
  const index other = (i - within) ^ run;
  const ulong own = keys[item_id()];
  index low = 0;
  for (index high = min(min(run, kept), length - other); low < high;) {
    const index middle = (low + high) / 2;
    const ulong key = keys[line + other + middle];
    if (key < own || (key == own && other < i)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  if (within + low >= kept) return;
  const index place = line + min(i - within, other) + within + low;
  merged_keys[place] = own;
  merged_positions[place] = positions[item_id()];
}

KERNEL take_sorted(TENSOR(x), global const int* positions, TENSOR(values), TENSOR(indices)) {
  OPEN(x);
  OPEN(values);
  OPEN(indices);
  index outer = item_id();
  const index i = take_of(&outer, values.sizes[1]);
  const index line = outer;
  const index inner = take_of(&outer, x.sizes[2]);
  if (outer >= x.sizes[0]) return;
#define AT(lines, j) (outer * lines.strides[0] + (j)*lines.strides[1] + inner * lines.strides[2])
  const index position = positions[line * x.sizes[1] + i];
  store_word(values, AT(values, i), load_word(x, AT(x, position)));
  store_word(indices, AT(indices, i), position);
}
