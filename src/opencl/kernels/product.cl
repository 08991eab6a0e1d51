// What the kernels of a contraction share, as in engines/contraction.cpp. Its rows are the output's
// pixels, its columns the filters, and its depth each tap's channels.

#include "epilogue.cl"

typedef struct {
  Divisor column_tiles;
  Divisor row_tiles;
  Divisor splits;
  Divisor tap_chunks;
  long rows;
  long columns;
  // A multiple of 4, in the packed weights and in the partial sums.
  long padded_columns;
  long steps;
  long split_steps;
  long batch_count;
  // Whether the window is one pixel, and the maps are one row.
  int is_flat;
  // Whether the chunks of x are whole and aligned, if its first one is.
  int has_whole_chunks;
} Product;

// Where each of several products of one shape starts: a convolution's groups, or a batch of
// matrices.
typedef struct {
  long x;
  long out;
  long residual;
  long addend;
  long matrix;
  long channel;
} Batch;

INLINE Batch batch_at(global const Batch* batches, index i) {
  const Batch first = {0};
  return batches ? batches[i] : first;
}

INLINE Pixel pixel_of_row(Product product, Window window, index row) {
  const Pixel flat = {0, {0, 0, row}};
  return product.is_flat ? flat : output_pixel(window, row);
}

INLINE index partial_at(Product product, index split, index batch, index row, index column) {
  return (((split * (index)product.batch_count + batch) * (index)product.rows + row) *
              (index)product.padded_columns +
          column) /
         4;
}
