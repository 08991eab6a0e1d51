// Changes elements' types.

#include "walk.cl"

// A side that is quantized per channel has a table of scales and zero points. The walk's third and
// fourth places are in those.
KERNEL convert(Walk walk, TENSOR(to), TENSOR(from), global const float2* to_channels,
               global const float2* from_channels, int truncates) {
  WALK;
  OPEN(to);
  OPEN(from);
  if (to_channels) {
    to.scale = to_channels[place.at[2]].x;
    to.zero_point = to_channels[place.at[2]].y;
  }
  if (from_channels) {
    from.scale = from_channels[place.at[3]].x;
    from.zero_point = from_channels[place.at[3]].y;
  }
  number4 values = LOAD(from, 1);
#ifndef INTEGERS
  if (truncates) values = trunc(values);
#endif
  STORE(to, values);
}
