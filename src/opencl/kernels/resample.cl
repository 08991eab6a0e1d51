// Resizes images, with the CPU's arithmetic step by step.

#include "strips.cl"

KERNEL pick_pixels(TENSOR(image), TENSOR(out), global const int* rows, global const int* columns) {
  OPEN(image);
  OPEN(out);
  FOR_STRIP(out);
  ulong words[STRIP_ROWS];
  FOR_ROWS {
    words[r] = load_word(image, place_of(image, rows[min(y + r, out.sizes[0] - 1)], columns[x], c));
  }
  FOR_ROWS {
    if (y + r < out.sizes[0]) store_word(out, place_of(out, y + r, x, c), words[r]);
  }
}

// These two go by AxisTaps.

KERNEL resample_down(TENSOR(image), TENSOR(out), global const int* firsts,
                     global const float* weights, int taps, float offset) {
  OPEN(image);
  OPEN(out);
  FOR_STRIP(out);
  float totals[STRIP_ROWS] = {0};
  for (int t = 0; t < taps; ++t) {
    FOR_ROWS {
      const index row = min(y + r, out.sizes[0] - 1);
      const float weight = weights[row * taps + t];
      if (weight != 0) totals[r] += pixel(image, firsts[row] + t, x, c) * weight;
    }
  }
  FOR_ROWS totals[r] += offset;
  write_strip(out, y, x, c, STRIP_ROWS, totals);
}

KERNEL resample_across(TENSOR(image), TENSOR(out), global const int* firsts,
                       global const float* weights, int taps, float offset) {
  OPEN(image);
  OPEN(out);
  FOR_STRIP(out);
  float totals[STRIP_ROWS] = {0};
  for (int t = 0; t < taps; ++t) {
    const float weight = weights[x * taps + t];
    if (weight == 0) continue;
    float values[STRIP_ROWS];
    read_own_strip(image, y, firsts[x] + t, c, values);
    FOR_ROWS totals[r] += values[r] * weight;
  }
  FOR_ROWS totals[r] += offset;
  write_strip(out, y, x, c, STRIP_ROWS, totals);
}
