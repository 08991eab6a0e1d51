// Lists the marked elements of a row in order. Each work item counts the marks in its word, a
// scan turns the counts into starting places, and then each writes its own.

#define MARKS_PER_WORD 32

typedef struct {
  long sizes[8];
  long rank;
} Shape;

// An element is marked if these bits of it are at least `least`.
KERNEL find_marks(TENSOR(x), ulong bits, ulong least, global uint* marks, global long* counts) {
  OPEN(x);
  const index first = item_id() * MARKS_PER_WORD;
  if (first >= max(x.sizes[0], (index)1)) return;
  uint found = 0;
  for (int i = 0; i < min(x.sizes[0] - first, (index)MARKS_PER_WORD); ++i) {
    found |= (uint)((load_word(x, (first + i) * x.strides[0]) & bits) >= least) << i;
  }
  marks[item_id()] = found;
  counts[item_id()] = popcount(found);
}

// `ends` has the running totals of the counts. Runs the statement that follows for each `element`
// that fits, whose place in the list is `next`.
#define FOR_EACH_MARK(capacity)                                       \
  if (item_id() >= words) return;                                     \
  OPEN(total);                                                        \
  if (item_id() == words - 1) store_word(total, 0, ends[item_id()]);  \
  uint left = marks[item_id()];                                       \
  for (index next = ends[item_id()] - popcount(left), element;        \
       element = item_id() * MARKS_PER_WORD + 31 - clz(left & -left), \
             left != 0 && next < capacity;                            \
       ++next, left &= left - 1)

#define MARKS long words, global const uint *marks, global const long *ends, TENSOR(total)

KERNEL list_indices(MARKS, Shape shape, TENSOR(out)) {
  OPEN(out);
  FOR_EACH_MARK (out.sizes[0]) {
    index rest = element;
    // Mesa 22 crashes on a variable index into an argument here.
    UNROLL for (int axis = 7; axis >= 0; --axis) {
      if (axis >= shape.rank) continue;
      store_word(out, next * out.strides[0] + axis * out.strides[1],
                 take_of(&rest, shape.sizes[axis]));
    }
  }
}

// `points` has the first words of each KeyPoint, and `strengths` is an image.
KERNEL list_points(MARKS, TENSOR(strengths), TENSOR(points)) {
  OPEN(strengths);
  OPEN(points);
  FOR_EACH_MARK (points.sizes[0]) {
    index y = element;
    const index x = take_of(&y, strengths.sizes[1]);
    const int words[7] = {
        x, y, as_int(load(strengths, y * strengths.strides[0] + x * strengths.strides[1])), 0, 0,
        1, 0};
    UNROLL for (int i = 0; i < 7; ++i) {
      if (i < points.sizes[1]) ((global int*)points.data)[next * points.strides[0] + i] = words[i];
    }
  }
}
