#include <cmath>
#include <map>

#include "foveal/ops/normalization.hpp"
#include "reference/families.hpp"

namespace foveal::reference {

namespace {

void run_batch_norm(const BatchNorm& op, const Call& call) {
  const Array x = call.read(0);
  const Array scale = call.read(1);
  const Array bias = call.read(2);
  const Array mean = call.read(3);
  const Array variance = call.read(4);
  const int axis = resolve_axis(op.axis, x.shape.size());
  call.write_each([&](const Dims& index) {
    const int64_t c = index[axis];
    const double normal = (x[index] - mean.values[c]) / std::sqrt(variance.values[c] + op.epsilon);
    return activate(op.activation, normal * scale.values[c] + bias.values[c]);
  });
}

// Normalises by the statistics of the set that `set_of(index)` numbers, and then applies the scale
// and bias at `affine_at(index)`.
template <class SetOf, class AffineAt>
void standardise(const Call& call, double epsilon, bool centres, const SetOf& set_of,
                 const AffineAt& affine_at) {
  const Array x = call.read(0);
  const Array scale = call.read(1);
  const Array bias = call.read(2);
  struct Statistics {
    double count = 0;
    double sum = 0;
    double squares = 0;
  };
  std::map<int64_t, Statistics> sets;
  for_each_index(x.shape, [&](const Dims& index) {
    ++sets[set_of(index)].count;
    sets[set_of(index)].sum += centres ? x[index] : 0;
  });
  const auto centred = [&](const Dims& index) {
    return x[index] - sets[set_of(index)].sum / sets[set_of(index)].count;
  };
  for_each_index(x.shape, [&](const Dims& index) {
    sets[set_of(index)].squares += centred(index) * centred(index);
  });
  call.write_each([&](const Dims& index) {
    const Statistics& set = sets[set_of(index)];
    const double normal = centred(index) / std::sqrt(set.squares / set.count + epsilon);
    return normal * (scale.present() ? scale[affine_at(index)] : 1) +
           (bias.present() ? bias[affine_at(index)] : 0);
  });
}

void run_layer_norm(const LayerNorm& op, const Call& call) {
  const Shape& shape = call.output_shape();
  const int axis = resolve_axis(op.axis, shape.size());
  const Array rows(shape.slice(0, axis));
  standardise(
      call, op.epsilon, !op.rms,
      [&](const Dims& index) { return rows.position(index.slice(0, axis)); },
      [](const Dims& index) { return index; });
}

void run_group_norm(const GroupNorm& op, const Call& call) {
  const int axis = op.layout == Layout::nchw ? 1 : call.output_shape().size() - 1;
  const int64_t channels = call.output_shape()[axis];
  const int64_t members = op.groups == 0 ? 1 : channels / op.groups;
  standardise(
      call, op.epsilon, true,
      [&](const Dims& index) { return (index[0] * channels + index[axis]) / members; },
      [&](const Dims& index) { return Dims{index[axis]}; });
}

void run_l2_normalize(const L2Normalize& op, const Call& call) {
  const Array x = call.read(0);
  const int axis = resolve_axis(op.axis, x.shape.size());
  call.write_each([&](const Dims& index) {
    double squares = 0;
    Dims other = index;
    for (other[axis] = 0; other[axis] < x.shape[axis]; ++other[axis]) {
      squares += x[other] * x[other];
    }
    return x[index] / std::sqrt(std::max<double>(squares, op.epsilon));
  });
}

void run_local_response_norm(const LocalResponseNorm& op, const Call& call) {
  const Array x = call.read(0);
  const Shape window = Shape::filled(op.axes.size(), op.size);
  const double alpha = op.alpha / static_cast<double>(op.scaled ? window.product() : 1);
  call.write_each([&](const Dims& index) {
    double squares = 0;
    for_each_index(window, [&](const Dims& tap) {
      Dims other = index;
      for (int i = 0; i < tap.size(); ++i) {
        const int axis = resolve_axis(op.axes[i], index.size());
        other[axis] += tap[i] - (op.size - 1) / 2;
        if (other[axis] < 0 || other[axis] >= x.shape[axis]) return;
      }
      squares += x[other] * x[other];
    });
    return x[index] / std::pow(op.bias + alpha * squares, op.beta);
  });
}

}  // namespace

Implementations normalization_references() {
  return {meaning<BatchNorm, run_batch_norm>(), meaning<LayerNorm, run_layer_norm>(),
          meaning<GroupNorm, run_group_norm>(), meaning<L2Normalize, run_l2_normalize>(),
          meaning<LocalResponseNorm, run_local_response_norm>()};
}

}  // namespace foveal::reference
