// Softmax along lines of floats.

#include "quads.cl"
#include "teams.cl"

// Quads that a work item keeps in registers, so that all but very long lines are read once.
#define HELD 4
#define MAX_SHORT_LENGTH 24

// The maximum is subtracted before the size of beta can round anything.
INLINE float sign_of(float beta) { return beta < 0 ? -1.0f : 1.0f; }

// For the logarithm, the maximum's terms of 1 are counted in `ones`, and the others are returned.
// Added in, they would round away the small ones, which are all that its logarithm consists of.
INLINE float sum_apart(float4 terms, int takes_log, float* ones) {
  const float4 whole = takes_log ? floor(terms) : 0;
  *ones += sum_of(whole);
  return sum_of(terms - whole);
}

KERNEL softmax(Teams teams, TENSOR(x), TENSOR(out), float beta, int takes_log) {
  local float shared[GROUP_SIZE];
  OPEN(x);
  OPEN(out);
  const Team team = team_of(teams, x.sizes[1]);
  const index first = 4 * team.member;
  const index step = 4 * team.size;
#define QUAD(i)    \
  (sign_of(beta) * \
   load4(x, line_start(x, team) + (i)*x.strides[1], x.strides[1], quad_count(team.end - (i))))
#define PUT(i, values)                                                    \
  store4(out, line_start(out, team) + (i)*out.strides[1], out.strides[1], \
         quad_count(team.end - (i)), values)

  float4 held[HELD];
  const bool whole = has_vectors(TYPE_OF(x)) && team.end % 4 == 0 &&
                     is_whole_quad(x.data, line_start(x, team), x.strides[1], 4, TYPE_OF(x));
  if (whole && team.exists) {
    // With no branch between them, these loads are all under way at once.
    UNROLL for (int k = 0; k < HELD; ++k) {
      held[k] = sign_of(beta) *
                load_vector(x.data, line_start(x, team) + min(first + k * step, team.end - 4),
                            TYPE_OF(x));
    }
  } else {
    UNROLL for (int k = 0; k < HELD; ++k) {
      held[k] = first + k * step < team.end ? QUAD(first + k * step) : -INFINITY;
    }
  }
  float largest = -INFINITY;
  UNROLL for (int k = 0; k < HELD; ++k) largest = fmax(largest, largest_of(held[k]));
  for (index i = first + HELD * step; i < team.end; i += step) {
    largest = fmax(largest, largest_of(QUAD(i)));
  }
  ACROSS_TEAM(teams, shared, float, largest, fmax(value, other));

  float sum = 0;
  float ones = 0;
  UNROLL for (int k = 0; k < HELD; ++k) {
    const float4 shifted = (held[k] - largest) * fabs(beta);
    const float4 terms = exp(shifted);
    const index left = team.end - first - k * step;
    if (left > 0) sum += sum_apart(within(terms, left, 0), takes_log, &ones);
    held[k] = takes_log ? shifted : terms;
  }
  float lost = 0;
  for (index i = first + HELD * step; i < team.end; i += step) {
    const float4 terms = within(exp((QUAD(i) - largest) * fabs(beta)), team.end - i, 0);
    ADD_COMPENSATED(float, sum, lost, sum_apart(terms, takes_log, &ones));
  }
  sum = COMPENSATED_TOTAL(sum, lost);
  ACROSS_TEAM(teams, shared, float, sum, value + other);
  if (takes_log) ACROSS_TEAM(teams, shared, float, ones, value + other);

  // In place, the line's last quad is overwritten, which spare loads of other items have read.
  barrier(CLK_GLOBAL_MEM_FENCE);
  const float factor = takes_log ? log1p(sum + (ones - 1)) : 1 / sum;
  UNROLL for (int k = 0; k < HELD; ++k) {
    if (first + k * step < team.end) {
      PUT(first + k * step, takes_log ? held[k] - factor : held[k] * factor);
    }
  }
  for (index i = first + HELD * step; i < team.end; i += step) {
    const float4 shifted = (QUAD(i) - largest) * fabs(beta);
    PUT(i, takes_log ? shifted - factor : exp(shifted) * factor);
  }
}

// For short rows without gaps. A group brings a row for each work item into local memory.
KERNEL short_softmax(TENSOR(x), TENSOR(out), float beta, int takes_log) {
  local float4 quads[GROUP_SIZE * MAX_SHORT_LENGTH / 4];
  OPEN(x);
  OPEN(out);
  const int length = x.sizes[1];
  const index first_row = get_group_id(0) * GROUP_SIZE;
  const int size = min(x.sizes[0] - first_row, (index)GROUP_SIZE) * length;
  const index start = first_row * length;
  const int first = 4 * get_local_id(0);
  if (has_vectors(TYPE_OF(x)) && size % 4 == 0 && is_whole_quad(x.data, start, 1, 4, TYPE_OF(x))) {
    float4 held[MAX_SHORT_LENGTH / 4];
    UNROLL for (int k = 0; k < MAX_SHORT_LENGTH / 4; ++k) {
      held[k] = load_vector(x.data, start + min(first + 4 * k * GROUP_SIZE, size - 4), TYPE_OF(x));
    }
    UNROLL for (int k = 0; k < MAX_SHORT_LENGTH / 4; ++k) {
      quads[get_local_id(0) + k * GROUP_SIZE] = held[k] * sign_of(beta);
    }
  } else {
    for (int i = first; i < size; i += 4 * GROUP_SIZE) {
      quads[i / 4] = load4(x, start + i, 1, quad_count(size - i)) * sign_of(beta);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (item_id() < x.sizes[0]) {
    local float* row = (local float*)quads + get_local_id(0) * length;
    float largest = -INFINITY;
    for (int i = 0; i < length; ++i) largest = fmax(largest, row[i]);
    float sum = 0;
    float ones = 0;
    for (int i = 0; i < length; ++i) {
      const float shifted = (row[i] - largest) * fabs(beta);
      const float term = exp(shifted);
      const float whole = takes_log ? floor(term) : 0;
      ones += whole;
      sum += term - whole;
      row[i] = takes_log ? shifted : term;
    }
    const float factor = takes_log ? log1p(sum + (ones - 1)) : 1 / sum;
    for (int i = 0; i < length; ++i) row[i] = takes_log ? row[i] - factor : row[i] * factor;
  }
  // Global too, for the spare loads of a softmax in place.
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  for (int i = first; i < size; i += 4 * GROUP_SIZE) {
    store4(out, start + i, 1, quad_count(size - i), quads[i / 4]);
  }
}
