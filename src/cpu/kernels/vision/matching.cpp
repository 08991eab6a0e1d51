// Each lane holds one query, and the train descriptors pass by one at a time. So no lanes are ever
// summed or compared with each other, and the train descriptors are read where they lie.

#include "cpu/kernels/vision/matching.hpp"

#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {

namespace {

constexpr Tag<uint32_t> dwords;

// A byte can count the bits of so many.
constexpr int64_t words_per_count = 31;

// With zeros past the descriptor's end.
HWY_INLINE uint32_t word_at(const uint8_t* descriptor, int64_t word, int64_t size) {
  uint32_t bits = 0;
  if (4 * word + 4 <= size) {
    std::memcpy(&bits, descriptor + 4 * word, sizeof bits);
  } else {
    for (int64_t i = size - 1; i >= 4 * word; --i) bits = bits << 8 | descriptor[i];
  }
  return bits;
}

HWY_INLINE Ints sums_of_four(Bytes counts) {
#ifdef FOVEAL_X86
  return multiply_pairs({FOVEAL_X86(maddubs_epi16)(counts.raw, hn::Set(bytes, 1).raw)},
                        hn::Set(shorts, 1));
#else
  return Ints(vreinterpretq_s32_u32(vpaddlq_u16(vpaddlq_u8(counts.raw))));
#endif
}

HWY_INLINE Ints distances_to(const uint32_t* queries, const uint8_t* descriptor, int64_t size) {
  const int64_t end = (size + 3) / 4;
  Ints total = hn::Zero(ints);
  for (int64_t begin = 0; begin < end; begin += words_per_count) {
    Bytes counts = hn::Zero(bytes);
    for (int64_t word = begin; word < lesser(begin + words_per_count, end); ++word) {
      const auto differing = hn::Xor(hn::LoadU(dwords, queries + word * lanes),
                                     hn::Set(dwords, word_at(descriptor, word, size)));
      counts += hn::PopulationCount(hn::BitCast(bytes, differing));
    }
    total += sums_of_four(counts);
  }
  return total;
}

// Size is the descriptors' bytes where those are known, or else 0.
template <int64_t Size>
void search_train(const NeighborSearch& given) {
  const NeighborSearch search = given;
  Ints distances[] = {hn::Set(ints, INT32_MAX), hn::Set(ints, INT32_MAX)};
  Ints indices[] = {hn::Set(ints, -1), hn::Set(ints, -1)};
  for (int32_t j = 0; j < search.train.count; ++j) {
    const Ints distance = distances_to(search.scratch, search.train.first + j * search.train.stride,
                                       Size != 0 ? Size : search.bytes);
    const Ints index = hn::Set(ints, j);
    const auto is_first = distance < distances[0];
    indices[1] = hn::IfThenElse(distance < distances[1],
                                hn::IfThenElse(is_first, indices[0], index), indices[1]);
    indices[0] = hn::IfThenElse(is_first, index, indices[0]);
    distances[1] = hn::Min(distances[1], hn::Max(distances[0], distance));
    distances[0] = hn::Min(distances[0], distance);
  }
  const auto write = [&](Ints nearest, Ints second, int32_t* out) {
    int32_t ranks[2][lanes];
    put(nearest, ints, ranks[0]);
    put(second, ints, ranks[1]);
    for (int64_t lane = 0; lane < search.queries.count; ++lane) {
      for (int64_t rank = 0; rank < search.k; ++rank) {
        *out++ = rank < search.train.count ? ranks[rank][lane] : -1;
      }
    }
  };
  write(indices[0], indices[1], search.indices);
  write(distances[0], distances[1], search.distances);
}

void find_neighbors(const NeighborSearch& search) {
  const DescriptorRows& queries = search.queries;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    const uint8_t* query = queries.first + lesser(lane, queries.count - 1) * queries.stride;
    for (int64_t word = 0; 4 * word < search.bytes; ++word) {
      search.scratch[word * lanes + lane] = word_at(query, word, search.bytes);
    }
  }
  // Those of ORB, and of BRISK and FREAK.
  if (search.bytes == 32) return search_train<32>(search);
  if (search.bytes == 64) return search_train<64>(search);
  search_train<0>(search);
}

constexpr MatchingKernels table = {find_neighbors};

}  // namespace

template <Isa isa>
const MatchingKernels& MatchingKernels::compiled() {
  return table;
}
template const MatchingKernels& MatchingKernels::compiled<this_isa>();

}  // namespace foveal::cpu
