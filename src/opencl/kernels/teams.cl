// A tensor of lines has the axes [outer, length, inner]. A team of work items in one group shares a
// line, or one part of it. As Teams in engines/lines.hpp.

typedef struct {
  Divisor inner;
  Divisor parts;
  long count;
  long part_length;
  // A team has 2^size_bits members, which are 2^spacing_bits work items apart.
  int size_bits;
  int spacing_bits;
} Teams;

typedef struct {
  int size;
  int member;
  index outer;
  index inner;
  index part;
  // Along the line. Teams past the last have nothing to do, but must reach the barriers.
  index begin;
  index end;
  bool exists;
} Team;

INLINE Team team_of(Teams teams, index length) {
  Team team;
  team.size = 1 << teams.size_bits;
  team.member = item_id() >> teams.spacing_bits & (team.size - 1);
  team.outer = (item_id() >> (teams.spacing_bits + teams.size_bits) << teams.spacing_bits) +
               (item_id() & ((1 << teams.spacing_bits) - 1));
  team.exists = team.outer < teams.count;
  team.inner = take(&team.outer, teams.inner);
  team.part = take(&team.outer, teams.parts);
  team.begin = team.part * teams.part_length;
  team.end = team.exists ? min(team.begin + (index)teams.part_length, length) : 0;
  return team;
}

INLINE index line_start(Tensor lines, Team team) {
  return team.outer * lines.strides[0] + team.inner * lines.strides[2];
}

// Gives every member the same combination of the members' values, eight at a time. `combined` is an
// expression of `value` and `other`.
#define ACROSS_TEAM(teams, shared, Type, variable, combined)      \
  for (int done = 0; done < teams.size_bits; done += 3) {         \
    const int shift = teams.spacing_bits + done;                  \
    const int count = 1 << min(3, teams.size_bits - done);        \
    const int leader = get_local_id(0) & ~((count - 1) << shift); \
    shared[get_local_id(0)] = variable;                           \
    barrier(CLK_LOCAL_MEM_FENCE);                                 \
    Type value = shared[leader];                                  \
    UNROLL for (int peer = 1; peer < 8; ++peer) {                 \
      if (peer < count) {                                         \
        const Type other = shared[leader + (peer << shift)];      \
        value = combined;                                         \
      }                                                           \
    }                                                             \
    variable = value;                                             \
    barrier(CLK_LOCAL_MEM_FENCE);                                 \
  }
