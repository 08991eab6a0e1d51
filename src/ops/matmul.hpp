#pragma once

#include "core/nest.hpp"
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

// The rows of a matmul's result, from operands in those forms. Leading axes that share their matrix
// of b merge with the rows.
struct MatMulLines {
  // The operands of `batch` and `rows`. The third counts b's matrices.
  enum : size_t { result, left, matrix, bias, residual };

  Nest batch;
  Nest::Loop rows;
  // Over b's matrices: their number, and their offset.
  Nest matrices;

  MatMulLines(const TensorInfo& a, const TensorInfo& b, const TensorInfo& out,
              const TensorInfo& bias_matrix, const TensorInfo& residual_matrix);
  MatMulLines(const TensorInfo& a, const TensorInfo& b, const TensorInfo& out)
      : MatMulLines(a, b, out, out, out) {}
};

}  // namespace foveal::ops
