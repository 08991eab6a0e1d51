// Standardises lines. The variance is of the centred values, so that a large mean costs no digits.

#include "quads.cl"
#include "teams.cl"

INLINE float4 list_quad(global const float* list, index i, index left, float absent) {
  if (!list) return absent;
  return left >= 4 ? ((global const float4*)list)[i / 4]
                   : (float4)(list[i], list[i + (left > 1)], list[i + left - 1], 0);
}

// If `a` and `b` are present, their sum is first written to x.
KERNEL layer_norm(Teams teams, TENSOR(x), TENSOR(out), TENSOR(a), TENSOR(b),
                  global const float* scale, global const float* bias, float epsilon, int centres) {
  local float shared[GROUP_SIZE];
  OPEN(x);
  OPEN(out);
  OPEN(a);
  OPEN(b);
  const Team team = team_of(teams, x.sizes[1]);
#define FOR_QUADS for (index i = 4 * team.member; i < team.end; i += 4 * team.size)
#define AT(lines) \
  lines, line_start(lines, team) + i *lines.strides[1], lines.strides[1], quad_count(team.end - i)
  if (a.type != ABSENT) FOR_QUADS store4(AT(x), load4(AT(a)) + load4(AT(b)));
  barrier(CLK_GLOBAL_MEM_FENCE);

  // Sums from the first value on are small.
  const float pivot = centres && team.exists ? load(x, line_start(x, team)) : 0;
  float sum = 0;
  float lost = 0;
  if (centres) {
    FOR_QUADS ADD_COMPENSATED(float, sum, lost,
                              sum_of(within(load4(AT(x)) - pivot, team.end - i, 0)));
  }
  sum = COMPENSATED_TOTAL(sum, lost);
  ACROSS_TEAM(teams, shared, float, sum, value + other);
  const float shift = sum / x.sizes[1];
  float squares = 0;
  lost = 0;
  FOR_QUADS {
    const float4 centred = within(load4(AT(x)) - pivot - shift, team.end - i, 0);
    ADD_COMPENSATED(float, squares, lost, sum_of(centred * centred));
  }
  squares = COMPENSATED_TOTAL(squares, lost);
  ACROSS_TEAM(teams, shared, float, squares, value + other);
  // The output may be x.
  barrier(CLK_GLOBAL_MEM_FENCE);
  const float factor = 1 / sqrt(squares / x.sizes[1] + epsilon);
  FOR_QUADS {
    store4(AT(out), fma((load4(AT(x)) - pivot - shift) * factor,
                        list_quad(scale, i, team.end - i, 1), list_quad(bias, i, team.end - i, 0)));
  }
}
