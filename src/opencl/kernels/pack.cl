// Lays filters [F, C, D, H, W] out as [matrix, depth / run, columns, run], where the depth counts
// each tap's channels. What the padding adds is 0.

typedef struct {
  Divisor run;
  Divisor columns;
  Divisor runs;
  Divisor channels;
  Divisor taps[3];
  long items;
} Packing;

KERNEL pack(Packing packing, TENSOR(filters), global const long* starts, global uchar* packed,
            int flip) {
  if (item_id() >= packing.items) return;
  OPEN(filters);
  index matrix = item_id();
  const index within = take(&matrix, packing.run);
  const index column = take(&matrix, packing.columns);
  index rest = take(&matrix, packing.runs) * (index)packing.run.value + within;
  const index channel = take(&rest, packing.channels);
  index at =
      (starts ? starts[matrix] : 0) + column * filters.strides[0] + channel * filters.strides[1];
  UNROLL for (int axis = 2; axis >= 0; --axis) {
    at += take(&rest, packing.taps[axis]) * filters.strides[2 + axis];
  }
  const bool inside = rest == 0 && column < filters.sizes[0] && channel < filters.sizes[1];
  set_word(packed, item_id(), size_of(filters.type), inside ? load_word(filters, at) ^ flip : 0);
}
