// A work item fills ROWS rows of one column, and so finds its way through the other axes once.

#define ROWS 8

// As PadMode.
enum { PAD_CONSTANT, PAD_REFLECT, PAD_SYMMETRIC, PAD_EDGE, PAD_WRAP };

typedef struct {
  // Of work items.
  Divisor count;
  long output;
  long input;
  long before;
  long from_stride;
  long to_stride;
} Axis;

// Innermost first.
typedef struct {
  Axis axes[8];
  long items;
  int rank;
  int mode;
} Padding;

// For a position outside [0, size).
OUTLINE index fold(index position, index size, int mode) {
  if (mode == PAD_EDGE || size == 1) return position < 0 ? 0 : size - 1;
  const index period = mode == PAD_WRAP ? size : mode == PAD_REFLECT ? 2 * size - 2 : 2 * size;
  index phase = position < 0 ? position + period : position;
  if (phase < 0 || phase >= period) phase = (position % period + period) % period;
  return phase < size ? phase : period - phase - (mode == PAD_SYMMETRIC);
}

// Negative where the constant stands.
INLINE index source_of(index position, Axis axis, int mode) {
  const index shifted = position - (index)axis.before;
  if (shifted >= 0 && shifted < (index)axis.input) return shifted;
  return mode == PAD_CONSTANT ? -1 : fold(shifted, axis.input, mode);
}

INLINE void pad_column(Padding padding, Tensor out, Tensor x, ulong value, int size) {
  index rest = item_id();
  index row = 0;
  index from = 0;
  index to = 0;
  bool inside = true;
  UNROLL for (int i = 0; i < 8; ++i) {
    if (i == 1) {
      row = take(&rest, padding.axes[1].count) * ROWS;
    } else if (i < padding.rank) {
      const index position = take(&rest, padding.axes[i].count);
      const index source = source_of(position, padding.axes[i], padding.mode);
      inside = inside && source >= 0;
      from += source * (index)padding.axes[i].from_stride;
      to += position * (index)padding.axes[i].to_stride;
    }
  }
  const Axis rows = padding.axes[1];
  index sources[ROWS];
  ulong words[ROWS];
  UNROLL for (int i = 0; i < ROWS; ++i) sources[i] = source_of(row + i, rows, padding.mode);
  UNROLL for (int i = 0; i < ROWS; ++i) {
    words[i] = inside && sources[i] >= 0
                   ? word_at(x.data, from + sources[i] * (index)rows.from_stride, size)
                   : value;
  }
  UNROLL for (int i = 0; i < ROWS; ++i) {
    if (row + i < (index)rows.output) {
      set_word(out.data, to + (row + i) * (index)rows.to_stride, size, words[i]);
    }
  }
}

KERNEL pad(Padding padding, TENSOR(out), TENSOR(x), ulong value) {
  if (item_id() >= padding.items) return;
  OPEN(out);
  OPEN(x);
  pad_column(padding, out, x, value, WORD_SIZE);
}
