// The integer kernels that are no products. They follow the CPU's arithmetic step by step, and
// their tensors come without quantization.

#include "teams.cl"
#include "walk.cl"

// As IntegerBlend.
typedef struct {
  int is_product;
  float factors[3];
  int zero_point;
  int low;
  int high;
} Blend;

KERNEL blend(Walk walk, TENSOR(out), TENSOR(left), TENSOR(right), Blend how) {
  WALK;
  OPEN(out);
  OPEN(left);
  OPEN(right);
  const float4 a = LOAD(left, 1);
  const float4 b = LOAD(right, 2);
  const float4 value = how.is_product ? (a - how.factors[0]) * (b - how.factors[1]) * how.factors[2]
                                      : a * how.factors[0] + b * how.factors[1] + how.factors[2];
  STORE(out, fmin(fmax(rint(value) + how.zero_point, (float)how.low), (float)how.high));
}

// As StageKind.
enum { STAGE_INTEGER, STAGE_FIXED_POINT, STAGE_FIXED_POINT_TWICE, STAGE_REAL };

typedef struct {
  int multiplier;
  int shift;
  float scale;
} StageColumn;

INLINE long limited(long value) { return clamp(value, -(1l << 20), 1l << 20); }
INLINE long rounded(long value, int bits, long nudge) {
  return (value + (((1l << bits) + nudge) >> 1)) >> bits;
}

// The walk's fourth place is in `columns`.
KERNEL output_stage(Walk walk, TENSOR(out), TENSOR(sums), TENSOR(bias),
                    global const StageColumn* columns, int kind, int offset, int low, int high) {
  WALK;
  OPEN(out);
  OPEN(sums);
  OPEN(bias);
  const StageColumn column = columns[place.at[3]];
  const int before = kind == STAGE_INTEGER ? offset : 0;
  const int sum = load_word(sums, place.at[1]) +
                  (bias.type == ABSENT ? 0 : load_word(bias, place.at[2])) + before;
  const long product = (long)sum * column.multiplier;
  const int right = max(-column.shift, 0);
  long value;
  if (kind == STAGE_REAL) {
    value = rint(clamp(sum * column.scale, -0x1p20f, 0x1p20f));
  } else if (kind == STAGE_INTEGER) {
    value = limited(product >> right) << (column.shift + right);
  } else if (kind == STAGE_FIXED_POINT) {
    value = rounded(product, 31 - column.shift, 0);
  } else {
    value = rounded(product, 31 - column.shift - right, 0);
    value = rounded(value, right, right > 0 && value < 0 ? -1 : 0);
  }
  store(out, place.at[0], clamp(limited(value) + offset - before, (long)low, (long)high));
}

// As SoftmaxTable::log_of_share.
INLINE float log_of_share(ulong sum) {
  const int top = 63 - clz(sum);
  ulong mantissa = sum >> (top - 31);
  ulong logarithm = top - 31;
  for (int bit = 0; bit < 26; ++bit) {
    mantissa = mantissa * mantissa >> 31;
    logarithm = 2 * logarithm + (mantissa >> 32);
    mantissa >>= mantissa >> 32;
  }
  return (float)logarithm * (-0x1p-26f * M_LN2_F);
}

// Here the output is quantized. The tables are by a byte's distance from the line's peak.
KERNEL byte_softmax(Teams teams, TENSOR(x), TENSOR(out), global const uint* powers,
                    global const float* terms, int flip, int takes_log) {
  local ulong shared[GROUP_SIZE];
  OPEN(x);
  OPEN(out);
  const Team team = team_of(teams, x.sizes[1]);
#define BYTE(i) (x.data[line_start(x, team) + (i)*x.strides[1]] ^ flip)
  int peak = 0;
  for (index i = team.member; i < team.end; i += team.size) peak = max(peak, BYTE(i));
  ACROSS_TEAM(teams, shared, int, peak, max(value, other));
  ulong sum = 0;
  for (index i = team.member; i < team.end; i += team.size) sum += powers[peak - BYTE(i)];
  ACROSS_TEAM(teams, shared, ulong, sum, value + other);
  if (!team.exists) return;
  const float factor = takes_log ? 1 : 0x1p31f / (float)sum;
  const float offset = takes_log ? log_of_share(sum) : 0;
  for (index i = team.member; i < team.end; i += team.size) {
    store(out, line_start(out, team) + i * out.strides[1], terms[peak - BYTE(i)] * factor + offset);
  }
}
