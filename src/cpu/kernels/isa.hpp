#pragma once

// Each file of this folder is compiled once per instruction set, with real -march flags, and fills
// a table of function pointers that its header declares. Everything else in it has internal
// linkage: the linker must never get to choose between an AVX-512 and an SSE4 copy of a function.
//
// Kernels are stateless loops. They allocate nothing, start no threads, know nothing of operators,
// and touch no byte outside what they are given. Strides count elements unless named otherwise.

#include <cstdint>

namespace foveal::cpu {

enum class Isa { sse4, avx2, avx512, neon, avx2_vnni, avx512_vnni, neon_dot, neon_i8mm, sve };

// From avx2_vnni on, each adds a few kernels to those of its base. Each of the last three has all
// of the one before.
constexpr Isa base_of(Isa isa) {
  return isa >= Isa::neon_dot      ? Isa::neon
         : isa == Isa::avx512_vnni ? Isa::avx512
         : isa == Isa::avx2_vnni   ? Isa::avx2
                                   : isa;
}

template <class Table>
const Table& kernels_for([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if (isa == Isa::avx512) return Table::template compiled<Isa::avx512>();
  if (isa == Isa::avx2) return Table::template compiled<Isa::avx2>();
  return Table::template compiled<Isa::sse4>();
#else
  return Table::template compiled<Isa::neon>();
#endif
}

// Floats per vector.
constexpr int64_t lanes_of(Isa isa) { return isa == Isa::avx512 ? 16 : isa == Isa::avx2 ? 8 : 4; }

}  // namespace foveal::cpu
