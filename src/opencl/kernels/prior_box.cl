// One work item per box. `corners` holds each prior of a cell, relative to the cell's centre.
kernel void prior_box(global const float4* corners, global float4* out, long boxes, long priors,
                      long width, float2 step, float offset, int clips, float4 variances) {
  if (get_global_id(0) >= boxes) return;
  const index box = get_global_id(0);
  const index cell = box / (index)priors;
  const float2 centre = ((float2)(cell % (index)width, cell / (index)width) + offset) * step;
  const float4 result = corners[box % (index)priors] + centre.xyxy;
  out[box] = clips ? clamp(result, 0.0f, 1.0f) : result;
  out[boxes + box] = variances;
}
