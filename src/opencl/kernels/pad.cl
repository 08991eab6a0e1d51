// Each work item finds the sources of ITEMS outputs, a work group apart. WORD is an unsigned
// integer as wide as an element.

// As PadMode.
enum { PAD_CONSTANT, PAD_REFLECT, PAD_SYMMETRIC, PAD_EDGE, PAD_WRAP };

// Innermost first.
typedef struct {
  long input[8];
  long output[8];
  long before[8];
} Axes;

// For a position outside [0, size).
index fold(index position, index size, int mode) {
  if (mode == PAD_EDGE || size == 1) return position < 0 ? 0 : size - 1;
  const index period = mode == PAD_WRAP ? size : mode == PAD_REFLECT ? 2 * size - 2 : 2 * size;
  const index phase = (position % period + period) % period;
  return phase < size ? phase : period - phase - (mode == PAD_SYMMETRIC);
}

kernel void pad(global const WORD* x, global WORD* out, long count, int rank, Axes axes, int mode,
                ulong value) {
  const index group_size = get_local_size(0);
  const index first = get_group_id(0) * group_size * ITEMS + get_local_id(0);
  WORD words[ITEMS];
#pragma unroll
  for (int item = 0; item < ITEMS; ++item) {
    index rest = first + item * group_size;
    bool inside = rest < count;
    index source = 0;
    index stride = 1;
#pragma unroll
    for (int axis = 0; axis < 8; ++axis) {
      if (axis >= rank) break;
      const index size = axes.input[axis];
      const index outer = axis == rank - 1 ? 0 : rest / (index)axes.output[axis];
      index position = rest - outer * (index)axes.output[axis] - (index)axes.before[axis];
      if (position < 0 || position >= size) {
        inside = inside && mode != PAD_CONSTANT;
        position = inside ? fold(position, size, mode) : 0;
      }
      source += position * stride;
      stride *= size;
      rest = outer;
    }
    words[item] = inside ? x[source] : (WORD)value;
  }
#pragma unroll
  for (int item = 0; item < ITEMS; ++item) {
    if (first + item * group_size < count) out[first + item * group_size] = words[item];
  }
}
