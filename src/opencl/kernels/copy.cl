// Moves elements' bits.

#include "faults.cl"
#include "walk.cl"

KERNEL copy(Walk walk, TENSOR(to), TENSOR(from)) {
  WALK;
  OPEN(to);
  OPEN(from);
  move_words(from, place.at[1], place.step[1], to, place);
}

KERNEL fill(Walk walk, TENSOR(to), ulong word) {
  WALK;
  OPEN(to);
  for (int i = 0; i < place.count; ++i) store_word(to, place.at[0] + i * place.step[0], word);
}

#define SIDE (GROUP_SIZE >= 64 ? 32 : GROUP_SIZE >= 8 ? 8 : GROUP_SIZE)
#define ROWS_AT_ONCE (GROUP_SIZE / SIDE)

INLINE void transpose_tile(Tensor to, index target, Tensor from, index source, index rows,
                           index columns, int size, local uint* tile) {
  const int lane = get_local_id(0) % SIDE;
  const int first = get_local_id(0) / SIDE;
  UNROLL for (int i = 0; i < SIDE; i += ROWS_AT_ONCE) {
    if (lane < rows && first + i < columns) {
      tile[lane * (SIDE + 1) + first + i] =
          word_at(from.data, source + lane * from.strides[0] + (first + i) * from.strides[1], size);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = 0; i < SIDE; i += ROWS_AT_ONCE) {
    if (first + i < rows && lane < columns) {
      set_word(to.data, target + (first + i) * to.strides[0] + lane * to.strides[1], size,
               tile[(first + i) * (SIDE + 1) + lane]);
    }
  }
}

// A group moves a tile, reading down its columns and writing along its rows. The tensors are one
// matrix, and the walk finds the others.
KERNEL transpose(Walk walk, TENSOR(to), TENSOR(from), Divisor row_tiles, Divisor column_tiles,
                 int size) {
  local uint tile[SIDE * (SIDE + 1)];
  OPEN(to);
  OPEN(from);
  index matrix = get_group_id(0);
  const index column = take(&matrix, column_tiles) * SIDE;
  const index row = take(&matrix, row_tiles) * SIDE;
  const Place place = locate(walk, matrix);
  transpose_tile(to, place.at[0] + row * to.strides[0] + column * to.strides[1], from,
                 place.at[1] + row * from.strides[0] + column * from.strides[1], to.sizes[0] - row,
                 to.sizes[1] - column, size, tile);
}

// The lanes of a place share their index.
KERNEL gather(Walk walk, TENSOR(out), TENSOR(x), TENSOR(indices), long size, long stride,
              FAULT_LOG) {
  WALK;
  OPEN(out);
  OPEN(x);
  OPEN(indices);
  const long picked = load_integer(indices, place.at[2]);
  if (picked < -size || picked >= size) {
    REPORT(BAD_INDEX, picked, size, 0);
    return;
  }
  move_words(x, place.at[1] + (picked < 0 ? picked + size : picked) * stride, place.step[1], out,
             place);
}

// Counts negative indices from the end.
KERNEL resolve_indices(TENSOR(indices), long size, global long* resolved, FAULT_LOG) {
  OPEN(indices);
  if (item_id() >= indices.sizes[0]) return;
  const long picked = load_integer(indices, item_id() * indices.strides[0]);
  const bool valid = picked >= -size && picked < size;
  if (!valid) REPORT(BAD_INDEX, picked, size, 0);
  resolved[item_id()] = !valid ? 0 : picked < 0 ? picked + size : picked;
}

KERNEL choose(Walk walk, TENSOR(out), TENSOR(condition), TENSOR(a), TENSOR(b)) {
  WALK;
  OPEN(out);
  OPEN(condition);
  OPEN(a);
  OPEN(b);
  store_word(out, place.at[0],
             condition.data[place.at[1]] ? load_word(a, place.at[2]) : load_word(b, place.at[3]));
}

// The table is by the bits of x plus `offset`, held within the table.
KERNEL look_up(Walk walk, TENSOR(out), TENSOR(x), TENSOR(table), int offset) {
  WALK;
  OPEN(out);
  OPEN(x);
  OPEN(table);
  for (int i = 0; i < place.count; ++i) {
    const long entry =
        clamp(load_integer(x, place.at[1] + i * place.step[1]) + offset, 0l, table.sizes[0] - 1l);
    store_word(out, place.at[0] + i * place.step[0], load_word(table, entry * table.strides[0]));
  }
}
