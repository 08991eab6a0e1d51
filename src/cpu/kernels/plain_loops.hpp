#pragma once

// For loops over every type of number, which Highway has too few operators for. They are written so
// that the compiler vectorises them.

#include "cpu/kernels/simd.hpp"
#include "foveal/data_type.hpp"

// No iteration reads what an earlier one wrote, though it may write where it has just read.
#if defined(__clang__)
#define FOVEAL_INDEPENDENT
#else
#define FOVEAL_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace foveal::cpu {
namespace {

// Calls `visit` with a value of an integer type. Bools count as bytes.
template <class Visit>
auto with_integer(DataType type, const Visit& visit) {
  switch (type) {
    case DataType::i8: return visit(int8_t{});
    case DataType::i16: return visit(int16_t{});
    case DataType::u16: return visit(uint16_t{});
    case DataType::i32: return visit(int32_t{});
    case DataType::u32: return visit(uint32_t{});
    case DataType::i64: return visit(int64_t{});
    case DataType::u64: return visit(uint64_t{});
    default: return visit(uint8_t{});
  }
}

// The same, or with f32 or f64.
template <class Visit>
auto with_number(DataType type, const Visit& visit) {
  if (type == DataType::f32) return visit(float{});
  return type == DataType::f64 ? visit(double{}) : with_integer(type, visit);
}

}  // namespace
}  // namespace foveal::cpu
