#pragma once

// Each file of this folder is compiled once per instruction set, with real -march flags, and fills
// a table of function pointers that its header declares. Everything else in it has internal
// linkage: the linker must never get to choose between an AVX-512 and an SSE4 copy of a function.
//
// Kernels are stateless loops. They allocate nothing, start no threads, know nothing of operators,
// and touch no byte outside what they are given. Strides count elements unless named otherwise.

#include <cstdint>
#include <type_traits>

namespace foveal::cpu {

enum class Isa {
  sse4,
  avx2,
  avx512,
  neon,
  // The rest each add a few kernels to those of their base. In each group, one has all of the one
  // before.
  avx2_vnni,

  amx_model,

  avx512_vnni,
  avx512_bf16,
  amx,

  neon_dot,
  neon_i8mm,
  neon_bf16,
  sve,
};

constexpr Isa base_of(Isa isa) {
  return isa >= Isa::neon_dot      ? Isa::neon
         : isa >= Isa::avx512_vnni ? Isa::avx512
         : isa >= Isa::avx2_vnni   ? Isa::avx2
                                   : isa;
}

constexpr bool has_bf16_products(Isa isa) {
  return isa == Isa::amx_model || isa == Isa::avx512_bf16 || isa == Isa::amx ||
         isa >= Isa::neon_bf16;
}

// A build may have one base alone, with what adds to it.
#ifdef FOVEAL_ONLY_BASE
constexpr bool is_built(Isa isa) { return base_of(isa) == Isa::FOVEAL_ONLY_BASE; }
#else
constexpr bool is_built(Isa /*isa*/) { return true; }
#endif

template <Isa isa>
using IsaConstant = std::integral_constant<Isa, isa>;

// Calls `get(constant)` with the base of `isa`.
template <class Get>
const auto& with_base([[maybe_unused]] Isa isa, const Get& get) {
#if defined(FOVEAL_ONLY_BASE)
  return get(IsaConstant<Isa::FOVEAL_ONLY_BASE>());
#elif defined(__x86_64__)
  if (base_of(isa) == Isa::avx512) return get(IsaConstant<Isa::avx512>());
  if (base_of(isa) == Isa::avx2) return get(IsaConstant<Isa::avx2>());
  return get(IsaConstant<Isa::sse4>());
#else
  return get(IsaConstant<Isa::neon>());
#endif
}

template <class Table>
const Table& kernels_for(Isa isa) {
  return with_base(
      isa, [](auto base) -> auto& { return Table::template compiled<base.value>(); });
}

// Calls `get(constant)` with the instruction set whose products of bytes in vectors `isa` uses.
template <class Get>
const auto& with_dot_products([[maybe_unused]] Isa isa, const Get& get) {
#if defined(__x86_64__)
  if constexpr (is_built(Isa::avx512)) {
    if (isa >= Isa::avx512_vnni) return get(IsaConstant<Isa::avx512_vnni>());
  }
  if constexpr (is_built(Isa::avx2)) {
    if (isa == Isa::avx2_vnni) return get(IsaConstant<Isa::avx2_vnni>());
  }
#else
  if (isa >= Isa::neon_i8mm) return get(IsaConstant<Isa::neon_i8mm>());
  if (isa == Isa::neon_dot) return get(IsaConstant<Isa::neon_dot>());
#endif
  return with_base(isa, get);
}

// For a table that is compiled again where bf16 is converted in one instruction.
template <class Table>
const Table& kernels_with_bf16(Isa isa) {
#if defined(__x86_64__)
  if constexpr (is_built(Isa::avx2)) {
    if (isa == Isa::amx_model) return Table::template compiled<Isa::amx_model>();
  }
  if constexpr (is_built(Isa::avx512)) {
    if (has_bf16_products(isa)) return Table::template compiled<Isa::avx512_bf16>();
  }
#else
  if (has_bf16_products(isa)) return Table::template compiled<Isa::neon_bf16>();
#endif
  return kernels_for<Table>(isa);
}

// Floats per vector.
constexpr int64_t lanes_of(Isa isa) { return isa == Isa::avx512 ? 16 : isa == Isa::avx2 ? 8 : 4; }

}  // namespace foveal::cpu
