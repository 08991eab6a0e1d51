#include <cmath>

#include "ops/pooling.hpp"
#include "reference/families.hpp"
#include "reference/maps.hpp"

namespace foveal::reference {

namespace {

void run_pooling(const Pooling& op, const Call& call) {
  const Array x = call.read(0);
  const ops::SlidingWindow axes = ops::sliding_window(op, call.inputs()[0]);
  Array result(call.output_shape());
  Array indices(call.output_shape());
  const MapIndex at_x(x.shape, op.layout);
  const MapIndex at_result(result.shape, op.layout);
  for_each_index(at_result.shape(), [&](const Dims& index) {
    double largest = -HUGE_VAL;
    int64_t where = -1;
    double sum = 0;
    double count = 0;
    for_each_tap(axes, index, [&](const int64_t* /*tap*/, const int64_t* pixel, bool inside) {
      bool within_padding = true;
      for (int i = 0; i < 3; ++i) {
        within_padding = within_padding && pixel[i] < axes[i].input + axes[i].after;
      }
      if (inside || (op.count_padding && within_padding)) ++count;
      if (!inside) return;
      const double value = x.values[at_x(index[0], index[1], pixel)];
      sum += op.kind == PoolingKind::l2 ? value * value : value;
      if (where < 0 || value > largest || (std::isnan(value) && !std::isnan(largest))) {
        largest = value;
        where = (pixel[0] * axes[1].input + pixel[1]) * axes[2].input + pixel[2];
      }
    });
    double& value = result.values[at_result(index)];
    if (op.kind == PoolingKind::max) value = largest;
    if (op.kind == PoolingKind::average) value = sum / std::max(count, 1.0);
    if (op.kind == PoolingKind::l2) value = std::sqrt(sum);
    indices.values[at_result(index)] = static_cast<double>(where);
  });
  call.write(result);
  if (op.indices) call.write(indices, 1);
}

}  // namespace

Implementations pooling_references() { return {meaning<Pooling, run_pooling>()}; }

}  // namespace foveal::reference
