#pragma once

#include "foveal/ops/matmul.hpp"

namespace foveal::ops {

// The positions of MatMul's inputs.
namespace matmul_input {
enum : size_t { a, b, bias, residual };
}

// An operand as [..., rows, columns]. A vector is a row on the left and a column on the right.
TensorInfo left_matrix(const MatMul& op, const TensorInfo& a);
TensorInfo right_matrix(const MatMul& op, const TensorInfo& b);
// The result, or a tensor that broadcasts to it, as [..., M, N] even where a or b is a vector.
TensorInfo result_matrix(const TensorInfo& info, const Shape& result, const TensorInfo& a,
                         const TensorInfo& b);

}  // namespace foveal::ops
