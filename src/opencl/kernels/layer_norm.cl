// Standardises lines. The variance is of the centred values, so that a large mean costs no digits.

#include "teams.cl"

KERNEL layer_norm(Teams teams, TENSOR(x), TENSOR(out), global const float* scale,
                  global const float* bias, float epsilon, int centres) {
  local float shared[GROUP_SIZE];
  OPEN(x);
  OPEN(out);
  const Team team = team_of(teams, x.sizes[1]);
#define VALUE(i) load(x, line_start(x, team) + (i)*x.strides[1])
  // Sums from the first value on are small.
  const float pivot = centres && team.exists ? VALUE(0) : 0;
  float sum = 0;
  float lost = 0;
  for (index i = team.member; centres && i < team.end; i += team.size) {
    ADD_COMPENSATED(float, sum, lost, VALUE(i) - pivot);
  }
  sum = COMPENSATED_TOTAL(sum, lost);
  ACROSS_TEAM(teams, shared, float, sum, value + other);
  const float shift = sum / x.sizes[1];
  float squares = 0;
  lost = 0;
  for (index i = team.member; i < team.end; i += team.size) {
    const float centred = VALUE(i) - pivot - shift;
    ADD_COMPENSATED(float, squares, lost, centred* centred);
  }
  squares = COMPENSATED_TOTAL(squares, lost);
  ACROSS_TEAM(teams, shared, float, squares, value + other);
  // The output may be x.
  barrier(CLK_GLOBAL_MEM_FENCE);
  const float factor = 1 / sqrt(squares / x.sizes[1] + epsilon);
  for (index i = team.member; i < team.end; i += team.size) {
    store(out, line_start(out, team) + i * out.strides[1],
          fma((VALUE(i) - pivot - shift) * factor, scale ? scale[i] : 1, bias ? bias[i] : 0));
  }
}
