// Histograms of oriented gradients.

#include "image.cl"

// Each pixel's magnitude, and its direction in bins.
KERNEL orient(TENSOR(image), int takes_roots, int bins, int is_signed_turn,
              global float2* gradients) {
  OPEN(image);
  FOR_PIXEL(image, item_id());
  const Edges edges = {BORDER_REFLECT, BORDER_REFLECT, 0};
  float2 best = 0;
  float square = 0;
  for (int c = 0; c < min(image.sizes[2], (index)3); ++c) {
    float4 around = (float4)(pixel_or_border(image, y, x + 1, c, edges),
                             pixel_or_border(image, y + 1, x, c, edges),
                             pixel_or_border(image, y, x - 1, c, edges),
                             pixel_or_border(image, y - 1, x, c, edges));
    if (takes_roots) around = sqrt(around);
    const float2 slope = around.xy - around.zw;
    const float own = slope.x * slope.x + slope.y * slope.y;
    if (own > square) best = slope;
    square = fmax(square, own);
  }
  const float direction = turns_of(best.y, best.x) * (is_signed_turn ? bins : 2 * bins);
  gradients[item_id()] = (float2)(sqrt(square), direction > bins ? direction - bins : direction);
}

// A work item sums one bin of one cell of a block. The shares are [cell, pixel] along each side,
// and the pairs are (y, x).
KERNEL vote(TENSOR(out), global const float2* gradients, long width, int2 block, int2 stride,
            int cells_down, int bins, global const float* shares_down,
            global const float* shares_across) {
  OPEN(out);
  FOR_ELEMENT(out);
  index cell_across = c;
  const float centre = take_of(&cell_across, bins) + 0.5f;
  const index cell_down = take_of(&cell_across, cells_down);
  float total = 0;
  for (int i = 0; i < block.x; ++i) {
    const float share = shares_down[cell_down * block.x + i];
    if (share == 0) continue;
    float row = 0;
    for (int j = 0; j < block.y; ++j) {
      const float2 gradient = gradients[(y * stride.x + i) * (index)width + x * stride.y + j];
      const float apart = fabs(gradient.y - centre);
      row = fma(gradient.x * shares_across[cell_across * block.y + j],
                fmax(1 - apart, 0.0f) + fmax(apart - (bins - 1), 0.0f), row);
    }
    total = fma(row, share, total);
  }
  set_pixel(out, y, x, c, total);
}

// Clips each block's values, and then divides them by their norm.
KERNEL normalize_blocks(TENSOR(blocks), float most, int is_l1, float epsilon) {
  OPEN(blocks);
  FOR_PIXEL(blocks, item_id());
  float sum = 0;
  for (index c = 0; c < blocks.sizes[2]; ++c) {
    const float value = fmin(pixel(blocks, y, x, c), most);
    sum += is_l1 ? value : value * value;
  }
  const float factor = 1 / ((is_l1 ? sum : sqrt(sum)) + epsilon);
  for (index c = 0; c < blocks.sizes[2]; ++c) {
    set_pixel(blocks, y, x, c, fmin(pixel(blocks, y, x, c), most) * factor);
  }
}
