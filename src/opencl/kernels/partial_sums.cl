// Ends a contraction whose depth was split among groups, or that has a further addend.

#include "product.cl"

KERNEL add_partial_sums(Product product, Window window, TENSOR(out), TENSOR(residual),
                        TENSOR(addend), EPILOGUE, global const Batch* batches,
                        global const sum4* partials, Divisor quads, Divisor rows) {
  index number = item_id();
  const index column = 4 * take(&number, quads);
  const index row = take(&number, rows);
  if (number >= product.batch_count) return;
  OPEN(out);
  OPEN(residual);
  OPEN(addend);
  const Batch batch = batch_at(batches, number);
  const Pixel pixel = pixel_of_row(product, window, row);
  const Channels channels =
      CHANNELS_AT((index)batch.channel + column, quad_count((index)product.columns - column));
#define PLACE(map) ((index)batch.map + offset_of(map, pixel) + column * map.strides[1])
  const float4 more = load_channels(residual, PLACE(residual), channels) +
                      epilogue.beta * load_channels(addend, PLACE(addend), channels);
  sum4 sums = 0;
#pragma unroll 4
  for (int split = 0; split < (int)product.splits.value; ++split) {
    sums += partials[partial_at(product, split, number, row, column)];
  }
  finish(out, PLACE(out), sums, more, channels, epilogue);
}
