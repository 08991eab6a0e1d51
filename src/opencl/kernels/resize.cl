// Resamples one axis by a ResizeTable. The walk's third place is the position along that axis,
// which the lanes of a place share.

#include "walk.cl"

KERNEL resize_axis(Walk walk, TENSOR(out), TENSOR(x), long stride, global const int* indices,
                   global const float* weights, global const float* bases, long size, long taps) {
  WALK;
  OPEN(out);
  OPEN(x);
  float4 total = bases[place.at[2]];
  for (index t = place.at[2]; t < (index)(taps * size); t += size) {
    total +=
        load4(x, place.at[1] + indices[t] * (index)stride, place.step[1], place.count) * weights[t];
  }
  STORE(out, total);
}
