// The nearest binary descriptors. A team of work items shares the train descriptors for one query.

#include "teams.cl"

// A work item fills 16 bytes of a descriptor, with zeros past its end.
KERNEL pack_descriptors(TENSOR(list), long quads, global uint4* packed) {
  OPEN(list);
  index row = item_id();
  const index first = take_of(&row, quads) * 16;
  if (row >= list.sizes[0]) return;
  uint words[4] = {0, 0, 0, 0};
  UNROLL for (int i = 0; i < 16; ++i) {
    if (first + i >= list.sizes[1]) continue;
    words[i / 4] |= (uint)list.data[row * list.strides[0] + (first + i) * list.strides[1]]
                    << i % 4 * 8;
  }
  packed[item_id()] = (uint4)(words[0], words[1], words[2], words[3]);
}

// A neighbour has its distance above its index, so that the least is the first of the nearest. Both
// halves of this one read as -1.
#define NO_NEIGHBOR ULONG_MAX

INLINE ulong2 least_two(ulong2 a, ulong2 b) {
  return (ulong2)(min(a.x, b.x), min(max(a.x, b.x), min(a.y, b.y)));
}

KERNEL hamming_neighbors(Teams teams, global const uint4* queries, global const uint4* train,
                         long count, long quads, TENSOR(indices), TENSOR(distances)) {
  OPEN(indices);
  OPEN(distances);
  local ulong2 shared[GROUP_SIZE];
  const Team team = team_of(teams, count);
  ulong2 nearest = NO_NEIGHBOR;
  for (long j = team.member; j < team.end; j += team.size) {
    uint4 bits = 0;
    for (int i = 0; i < quads; ++i) {
      bits += popcount(queries[team.outer * quads + i] ^ train[j * quads + i]);
    }
    const ulong neighbor = upsample(bits.x + bits.y + bits.z + bits.w, (uint)j);
    nearest = least_two(nearest, (ulong2)(neighbor, NO_NEIGHBOR));
  }
  ACROSS_TEAM(teams, shared, ulong2, nearest, least_two(value, other));
  if (!team.exists || team.member != 0) return;
  for (int rank = 0; rank < indices.sizes[1]; ++rank) {
    const ulong neighbor = rank == 0 ? nearest.x : nearest.y;
    store_word(indices, team.outer * indices.strides[0] + rank * indices.strides[1], neighbor);
    store_word(distances, team.outer * distances.strides[0] + rank * distances.strides[1],
               neighbor >> 32);
  }
}
