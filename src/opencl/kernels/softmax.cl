// A team of neighbouring work items shares one softmax. Each keeps its first HELD values in
// registers, so all but very long rows are read once.

float team_reduce(float value, bool sum, int team, local float* shared) {
  const int id = get_local_id(0);
  shared[id] = value;
  for (int distance = team / 2; distance > 0; distance /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if ((id & (team - 1)) < distance) {
      const float other = shared[id + distance];
      shared[id] = sum ? shared[id] + other : fmax(shared[id], other);
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  return shared[id & -team];
}

// The tensor is [rows / inner, length, inner], and a team has 2^team_bits members.
kernel void softmax(global const element* x, global element* out, long rows, long row_length,
                    long row_inner, int team_bits, float beta, int takes_log, float2 x_mapping,
                    float2 out_mapping) {
  local float maxima[MAX_GROUP_SIZE];
  local float sums[MAX_GROUP_SIZE];
  const int team = 1 << team_bits;
  const int member = get_local_id(0) & (team - 1);
  const long row = get_global_id(0) >> team_bits;
  // Work items past the end have nothing to do, but must reach the barriers.
  const index length = row < rows ? row_length : 0;
  const index inner = row_inner;
  const index first = (index)row / inner * length * inner + (index)row % inner;
  // The maximum is subtracted before the size of beta can round anything.
  const float sign = beta < 0 ? -1.0f : 1.0f;
  const float size = fabs(beta);
#define VALUE(i) (sign * load_real(x, first + (i)*inner, x_mapping))

  float held[HELD];
  float largest = -INFINITY;
#pragma unroll
  for (int k = 0; k < HELD; ++k) {
    held[k] = member + k * team < length ? VALUE(member + k * team) : -INFINITY;
    largest = fmax(largest, held[k]);
  }
  for (index i = member + HELD * team; i < length; i += team) largest = fmax(largest, VALUE(i));
  largest = team_reduce(largest, false, team, maxima);

  float sum = 0;
#pragma unroll
  for (int k = 0; k < HELD; ++k) {
    const float shifted = (held[k] - largest) * size;
    const float term = exp(shifted);
    if (member + k * team < length) sum += term;
    held[k] = takes_log ? shifted : term;
  }
  float lost = 0;
  for (index i = member + HELD * team; i < length; i += team) {
    const float term = exp((VALUE(i) - largest) * size) + lost;
    const float before = sum;
    sum += term;
    lost = term - (sum - before);
  }
  sum = team_reduce(sum, true, team, sums);

  const float factor = takes_log ? log(sum) : 1 / sum;
#pragma unroll
  for (int k = 0; k < HELD; ++k) {
    const index i = member + k * team;
    if (i < length) {
      store_real(takes_log ? held[k] - factor : held[k] * factor, out, first + i * inner,
                 out_mapping);
    }
  }
  for (index i = member + HELD * team; i < length; i += team) {
    const float shifted = (VALUE(i) - largest) * size;
    store_real(takes_log ? shifted - factor : exp(shifted) * factor, out, first + i * inner,
               out_mapping);
  }
}
