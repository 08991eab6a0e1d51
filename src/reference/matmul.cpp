#include "ops/matmul.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

void run_matmul(const MatMul& op, const Call& call) {
  namespace in = ops::matmul_input;
  Array a = call.read(in::a);
  Array b = call.read(in::b);
  const Array bias = call.read(in::bias);
  const Array residual = call.read(in::residual);
  const bool a_is_vector = a.shape.size() == 1;
  const bool b_is_vector = b.shape.size() == 1;
  if (a_is_vector) a.shape.insert(op.transpose_a ? 1 : 0, 1);
  if (b_is_vector) b.shape.insert(op.transpose_b ? 0 : 1, 1);
  const int64_t depth = a.shape.end()[op.transpose_a ? -2 : -1];
  const int64_t a_step = op.transpose_a ? a.shape.back() : 1;
  const int64_t b_step = op.transpose_b ? 1 : b.shape.back();
  call.write_each([&](const Dims& index) {
    Dims row = index;
    if (b_is_vector) row.push_back(0);
    if (a_is_vector) row.insert(row.size() - 1, 0);
    Dims column = row;
    row.end()[-1] = 0;
    column.end()[-2] = 0;
    if (op.transpose_a) std::swap(row.end()[-1], row.end()[-2]);
    if (op.transpose_b) std::swap(column.end()[-1], column.end()[-2]);
    const int64_t a_first = a.position(row);
    const int64_t b_first = b.position(column);
    double sum = 0;
    for (int64_t k = 0; k < depth; ++k) {
      sum += a.values[a_first + k * a_step] * b.values[b_first + k * b_step];
    }
    sum *= op.alpha;
    if (bias.present()) sum += op.beta * bias[index];
    if (residual.present()) sum += residual[index];
    return activate(op.activation, sum);
  });
}

}  // namespace

Implementations matmul_references() { return {meaning<MatMul, run_matmul>()}; }

}  // namespace foveal::reference
