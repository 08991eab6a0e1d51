#pragma once

#include "cpu/kernels/narrow.hpp"

namespace foveal::cpu {
namespace {

// As `load`, for a vector that several shuffles read.
HWY_INLINE Floats load_once(const float* from, Whole /*count*/ = {}) { return get(floats, from); }
HWY_INLINE Floats load_once(const float* from, int64_t count) { return load(from, count); }

}  // namespace
}  // namespace foveal::cpu
