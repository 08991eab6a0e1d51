// A strip is a few rows of one column and channel of an image. A work item that takes one finds its
// place, its type and its borders once, and has all its loads under way together. Neighbouring work
// items take neighbouring elements, so their accesses merge whatever the channels and the
// alignment.

#include "image.cl"

// As strip_rows in vision/stencil.hpp.
#define STRIP_ROWS 8
#define FOR_ROWS UNROLL for (int r = 0; r < STRIP_ROWS; ++r)

// Begins a kernel whose work item has the strip of channel c that goes down from y, x.
#define FOR_STRIP(image)                       \
  index y = item_id();                         \
  const index c = take_of(&y, image.sizes[2]); \
  const index x = take_of(&y, image.sizes[1]); \
  y *= STRIP_ROWS;                             \
  if (y >= image.sizes[0]) return

OUTLINE float pixel_in_column(global const uchar* data, int type, index offset, index y,
                              index height, index stride, int before, int after, float value) {
  const Edges edges = {before, after, value};
  const index row = source_of(y, height, edges);
  return row < 0 ? value : read_as(data, offset + row * stride, type);
}

// `count` must be a constant, so that the values stay in registers.
INLINE void read_strip(Tensor image, index y, index x, index c, Edges edges, int count,
                       float* values) {
  const index column = source_of(x, image.sizes[1], edges);
  const index offset = place_of(image, 0, max(column, (index)0), c);
  const index stride = image.strides[0];
  const bool is_inside = y >= 0 && y + count <= image.sizes[0];
#define READ(Type)                                   \
  UNROLL for (int i = 0; i < count; ++i) values[i] = \
      ((global const Type*)image.data)[offset + (y + i) * stride]
  if (is_inside && image.type == U8) {
    READ(uchar);
  } else if (is_inside && image.type == F32) {
    READ(float);
  } else if (is_inside && image.type == I16) {
    READ(short);
  } else if (is_inside && image.type == U16) {
    READ(ushort);
  } else {
    UNROLL for (int i = 0; i < count; ++i) {
      values[i] = pixel_in_column(image.data, image.type, offset, y + i, image.sizes[0], stride,
                                  edges.before, edges.after, edges.value);
    }
  }
#undef READ
  if (column < 0) {
    UNROLL for (int i = 0; i < count; ++i) values[i] = edges.value;
  }
}

// With zeros past the image's end.
INLINE void read_own_strip(Tensor image, index y, index x, index c, float* values) {
  const Edges zeros = {BORDER_CONSTANT, BORDER_CONSTANT, 0};
  read_strip(image, y, x, c, zeros, STRIP_ROWS, values);
}

// As far as the image goes.
INLINE void write_strip(Tensor out, index y, index x, index c, int count, const float* values) {
  const index first = place_of(out, y, x, c);
#define WRITE(Type, value)                                                                  \
  UNROLL for (int i = 0; i < count; ++i) {                                                  \
    if (y + i < out.sizes[0]) ((global Type*)out.data)[first + i * out.strides[0]] = value; \
  }
  if (out.type == U8) {
    WRITE(uchar, nearest_within(values[i], 0, UCHAR_MAX))
  } else if (out.type == F32) {
    WRITE(float, values[i])
  } else if (out.type == I16) {
    WRITE(short, nearest_within(values[i], SHRT_MIN, SHRT_MAX))
  } else {
    UNROLL for (int i = 0; i < count; ++i) {
      if (y + i < out.sizes[0]) store(out, first + i * out.strides[0], values[i]);
    }
  }
#undef WRITE
}
