// Reduces each part of each line, and scans them.

#include "teams.cl"

// As ReduceKind.
enum { SUM, MEAN, PRODUCT, SUM_OF_SQUARES, LEAST, GREATEST, ARG_MIN, ARG_MAX };

// As Choice.
enum { FIRST, LAST, FIRST_NUMBER };

#ifdef INTEGERS
#define WRAPPING (ulong)
#else
#define WRAPPING
#endif

// The place is negative while nothing has been seen.
typedef struct {
  number value;
  index place;
} Total;

INLINE Total merged(Total a, Total b, int kind, int choice) {
  if (kind < LEAST) {
    a.value = kind == PRODUCT ? WRAPPING a.value * b.value : WRAPPING a.value + b.value;
    return a;
  }
  const bool a_is_nan = is_nan(a.value);
  const bool b_is_nan = is_nan(b.value);
  const bool ties = a.value == b.value || (a_is_nan && b_is_nan);
  const bool beats = (kind == LEAST || kind == ARG_MIN ? b.value < a.value : b.value > a.value) ||
                     (choice == FIRST_NUMBER ? a_is_nan : b_is_nan);
  const bool wins =
      b.place >= 0 && (a.place < 0 || (ties ? (b.place > a.place) == (choice == LAST) : beats));
  a.value = wins ? b.value : a.value;
  a.place = wins ? b.place : a.place;
  return a;
}

// `values` and `places`, either of which may be absent, are lines with an element for each part.
// `earlier` has the places that an earlier pass found for the elements of x.
KERNEL reduce(Teams teams, TENSOR(x), global const long* earlier, TENSOR(values), TENSOR(places),
              int kind, int choice, long divisor) {
  local Total shared[GROUP_SIZE];
  OPEN(x);
  OPEN(values);
  OPEN(places);
  const Team team = team_of(teams, x.sizes[1]);
#ifdef INTEGERS
  const long flip = x.type == U64 && kind >= LEAST ? LONG_MIN : 0;
#define FLIPPED(value) ((value) ^ flip)
#else
#define FLIPPED(value) (value)
#endif
  Total total = {kind == PRODUCT, -1};
  number lost = 0;
  for (index i = team.begin + team.member; i < team.end; i += team.size) {
    const index at = line_start(x, team) + i * x.strides[1];
    const number value = FLIPPED(load(x, at));
    const Total term = {kind == SUM_OF_SQUARES ? WRAPPING value * value : value,
                        earlier ? earlier[at] : i};
#ifndef INTEGERS
    if (kind < LEAST && kind != PRODUCT) {
      ADD_COMPENSATED(number, total.value, lost, term.value);
      continue;
    }
#endif
    total = merged(total, term, kind, choice);
  }
  if (lost != 0) total.value = COMPENSATED_TOTAL(total.value, lost);
  ACROSS_TEAM(teams, shared, Total, total, merged(value, other, kind, choice));
  if (!team.exists || team.member > 0) return;
  number result = FLIPPED(total.value);
#ifdef INTEGERS
  if (kind == MEAN && divisor > 0) {
    result = x.type == U64 ? (ulong)result / divisor : result / divisor;
  }
#else
  if (kind == MEAN) result /= divisor;
#endif
  if (values.type != ABSENT) {
    store(values, line_start(values, team) + team.part * values.strides[1], result);
  }
  if (places.type != ABSENT) {
    store_word(places, line_start(places, team) + team.part * places.strides[1], total.place);
  }
}

// Teams of one. `starts`, if there are several parts, has the sum of what comes before each.
KERNEL scan(Teams teams, TENSOR(x), TENSOR(starts), TENSOR(out), int exclusive) {
  OPEN(x);
  OPEN(starts);
  OPEN(out);
  const Team team = team_of(teams, x.sizes[1]);
  if (!team.exists) return;
  number total = starts.type == ABSENT
                     ? 0
                     : load(starts, line_start(starts, team) + team.part * starts.strides[1]);
  for (index i = team.begin; i < team.end; ++i) {
    const number before = total;
    total = WRAPPING total + load(x, line_start(x, team) + i * x.strides[1]);
    store(out, line_start(out, team) + i * out.strides[1], exclusive ? before : total);
  }
}
