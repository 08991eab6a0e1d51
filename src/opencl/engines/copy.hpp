// Strided copies, and the staging that brings arrays into the form that a kernel wants.
#pragma once

#include "opencl/recorder.hpp"

namespace foveal::opencl {

// `from` broadcasts, and is converted if need be. Floats round to plain integers half to even, or
// with `truncates` toward 0.
void copy(Recorder& recorder, const Array& from, const Array& to, bool truncates = false);

// With the low bytes of `word`.
void fill(Recorder& recorder, const Array& to, uint64_t word = 0);

// out = table[x + offset], held within the table.
void look_up(Recorder& recorder, const Array& x, const Array& table, const Array& out,
             int32_t offset = 0);

// A temporary copy with the type and strides of `form`.
Array staged(Recorder& recorder, const Array& from, const TensorInfo& form);

// A temporary that is copied to `to` once all else is recorded.
Array staged_result(Recorder& recorder, const Array& to, const TensorInfo& form);

// These two are views where the strides allow. What is absent stays so.
Array reshaped(Recorder& recorder, const Array& from, const Shape& shape);
Array reshaped_result(Recorder& recorder, const Array& to, const Shape& shape);

// An input as dense f32 in a buffer of its own, with its axes in the given order if there is one.
Array plain_floats(Recorder& recorder, size_t input, const Dims& order = {});

// A walk's operand that counts the positions along an axis.
TensorInfo counter(const Shape& shape, int axis);

// The walk's lanes run along an axis that its operand `shared` does not change on, or else are
// single.
Walk walk_sharing(const std::array<TensorInfo, 4>& arrays, int shared);

}  // namespace foveal::opencl
