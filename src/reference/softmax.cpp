#include <cmath>

#include "foveal/ops/softmax.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

void run_softmax(const Softmax& op, const Call& call) {
  Array x = call.read(0);
  const int axis = resolve_axis(op.axis, x.shape.size());
  Shape rows = x.shape;
  rows[axis] = 1;
  for_each_index(rows, [&](Dims index) {
    const auto at = [&](int64_t i) -> double& {
      index[axis] = i;
      return x[index];
    };
    double largest = -HUGE_VAL;
    for (int64_t i = 0; i < x.shape[axis]; ++i) largest = std::max(largest, op.beta * at(i));
    double sum = 0;
    for (int64_t i = 0; i < x.shape[axis]; ++i) sum += std::exp(op.beta * at(i) - largest);
    for (int64_t i = 0; i < x.shape[axis]; ++i) {
      const double shifted = op.beta * at(i) - largest;
      at(i) = op.log ? shifted - std::log(sum) : std::exp(shifted) / sum;
    }
  });
  call.write(x);
}

}  // namespace

Implementations softmax_references() { return {meaning<Softmax, run_softmax>()}; }

}  // namespace foveal::reference
