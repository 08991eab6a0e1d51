#pragma once

#include "cpu/kernels/isa.hpp"

namespace foveal::cpu {

struct DescriptorRows {
  const uint8_t* first;
  int64_t stride;
  int64_t count;
};

struct NeighborSearch {
  // At most as many as a vector has 32-bit lanes.
  DescriptorRows queries;
  DescriptorRows train;
  int64_t bytes;
  int64_t k;
  // Room for a vector for each four bytes of a descriptor, rounded up.
  uint32_t* scratch;
  // Both are [queries, k].
  int32_t* indices;
  int32_t* distances;
};

struct MatchingKernels {
  void (*find_neighbors)(const NeighborSearch&);

  template <Isa isa>
  static const MatchingKernels& compiled();
};

}  // namespace foveal::cpu
