#pragma once

// Steps that several converters share. The layers among them also take the types that have no
// kernel, f64 and integers, for which they are spelled in element-wise operators.

#include "foveal/ops/matmul.hpp"
#include "import/onnx/call.hpp"

namespace foveal::onnx {

inline Term flattened(const Term& x) { return x.reshape({x.elements()}); }

// 0, 1, 2 and so on along one of `rank` axes.
Term positions_along(Call& call, Size count, int axis, int rank);
// Each index times `stride`. Looking it up checks its range, and counts a negative one from the
// end.
Term checked_offsets(Call& call, const Term& indices, Size size, Size stride = 1);
// Where in a flattened tensor of that shape the elements lie that GatherElements takes.
Term element_offsets(Call& call, const Sizes& shape, const Term& indices, int axis);

// x is [steps, batch, ...]. The first `lengths` [batch] steps of each sequence are reversed.
Term reversed_sequences(Call& call, const Term& x, const Term& lengths);

// Integers wrap.
Term matrix_product(const Term& a, const Term& b, const MatMul& op = {}, const Term& bias = {});
Term softmax_along(const Term& x, int axis, bool log = false);
// x, less its mean unless `rms`, over its deviation along those axes.
Term standardized(const Term& x, const Dims& axes, double epsilon, bool rms = false);

}  // namespace foveal::onnx
