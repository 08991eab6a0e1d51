// Nested loops over up to four tensors, as Walk in array.hpp.

#include "quads.cl"

typedef struct {
  Divisor sizes[8];
  // Four for each level. Mesa's rusticl gets the size of a two-dimensional array wrong.
  long strides[32];
  long length;
  long items;
  int depth;
  int lanes;
} Walk;

// Where a work item's `count` elements are in each tensor.
typedef struct {
  index at[4];
  index step[4];
  int count;
} Place;

INLINE Place locate(Walk walk, index item) {
  Place place;
  const index first = take(&item, walk.sizes[0]) * walk.lanes;
  place.count = min((index)walk.length - first, (index)walk.lanes);
  UNROLL for (int i = 0; i < 4; ++i) {
    place.step[i] = walk.strides[i];
    place.at[i] = first * place.step[i];
  }
  UNROLL for (int level = 1; level < 8; ++level) {
    if (level < walk.depth) {
      const index position = take(&item, walk.sizes[level]);
      UNROLL for (int i = 0; i < 4; ++i) place.at[i] +=
          position * (index)walk.strides[4 * level + i];
    }
  }
  return place;
}

// Begins a kernel that has the parameter `walk`.
#define WALK                           \
  if (item_id() >= walk.items) return; \
  const Place place = locate(walk, item_id())
#define LOAD(tensor, i) load4(tensor, place.at[i], place.step[i], place.count)
#define STORE(tensor, values) store4(tensor, place.at[0], place.step[0], place.count, values)

// Moves the elements of a place as they are.
INLINE void move_words(Tensor from, index first, index step, Tensor to, Place place) {
  const int size = size_of(to.type);
  global const uchar* source = from.data + (long)first * size;
  global uchar* target = to.data + (long)place.at[0] * size;
  const bool whole = size <= 4 && step == 1 && place.step[0] == 1 && place.count == 4 &&
                     is_aligned(source, 4 * size) && is_aligned(target, 4 * size);
  if (whole && size == 4) {
    *(global uint4*)target = *(global const uint4*)source;
  } else if (whole) {
    set_word(target, 0, 4 * size, word_at(source, 0, 4 * size));
  } else {
    for (int i = 0; i < place.count; ++i) {
      set_word(target, i * place.step[0], size, word_at(source, i * step, size));
    }
  }
}
