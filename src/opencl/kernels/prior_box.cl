// One work item per box. `corners` holds each prior of a cell, relative to the cell's centre.

#include "quads.cl"

KERNEL prior_box(TENSOR(out), global const float4* corners, Divisor priors, Divisor width,
                 float step_x, float step_y, float offset, int clips, float4 variances) {
  OPEN(out);
  const index box = item_id();
  if (box >= out.sizes[1] / 4) return;
  index row = box;
  const index prior = take(&row, priors);
  const index column = take(&row, width);
  const float2 centre = ((float2)(column, row) + offset) * (float2)(step_x, step_y);
  const float4 result = corners[prior] + centre.xyxy;
  const index at = 4 * box * out.strides[1];
  store4(out, at, out.strides[1], 4, clips ? clamp(result, 0.0f, 1.0f) : result);
  store4(out, at + out.strides[0], out.strides[1], 4, variances);
}
