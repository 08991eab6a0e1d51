#include <cfloat>

#include "foveal/ops/normalization.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "import/onnx/composites.hpp"
#include "import/onnx/tensors.hpp"
#include "ops/checks.hpp"

namespace foveal::onnx {

namespace {

template <bool Log>
Terms softmax(Call& call) {
  const Term x = call[0];
  const int axis = resolve_axis(call.axis("axis", call.opset() < 13 ? 1 : -1), x.rank());
  // Before opset 13, all axes from `axis` on count as one.
  if (call.opset() >= 13 || x.sizes().slice(axis + 1, x.rank()).product() == 1) {
    return {softmax_along(x, axis, Log)};
  }
  return {softmax_along(x.apply(Flatten{axis}), 1, Log).reshape(x.sizes())};
}

float epsilon_of(const Call& call) { return call.real("epsilon", 1e-5f); }

// To broadcast along x's channels.
Term by_channel(const Term& values, const Term& x) {
  Sizes shape(x.rank() - 1, 1);
  shape.at(0) = x.size(1);
  return values.cast(x.type()).reshape(shape);
}

// No groups stand for one for each channel.
Term normalized_groups(const Call& call, int64_t groups, const Term& scale, const Term& bias) {
  const Term x = call[0];
  if (x.type() != DataType::f64) return x.apply(GroupNorm{groups, epsilon_of(call)}, {scale, bias});
  const Size count = groups > 0 ? groups : x.size(1);
  const Term rows = x.reshape({x.size(0), count, x.sizes().without(0).product() / count});
  return standardized(rows, {2}, epsilon_of(call)).reshape(x.sizes()) * by_channel(scale, x) +
         by_channel(bias, x);
}

Terms batch_norm(Call& call) {
  if (call.flag("training_mode") || (call.wants_output(1) && !call.flag("is_test"))) {
    unsupported("BatchNormalization in training mode is not supported");
  }
  // Statistics per element, from opset 7, are those per channel of the flattened tensor.
  const Term x = call[0].rank() == 1  ? call[0].unsqueeze(1)
                 : call[1].rank() > 1 ? call[0].apply(Flatten{})
                                      : call[0];
  Terms statistics;
  for (size_t i = 1; i < 5; ++i) statistics.push_back(call[i].reshape({call[i].elements()}));
  const auto each = [&](size_t i) { return by_channel(statistics[i], x); };
  const Term result =
      x.type() != DataType::f64
          ? x.apply(BatchNorm{epsilon_of(call)}, statistics)
          : (x - each(2)) / (each(3) + epsilon_of(call)).apply(UnaryKind::sqrt) * each(0) + each(1);
  // A test of the first opsets may name the outputs for training.
  return {result.reshape(call[0].sizes()), call[3], call[4], call[3], call[4]};
}

Terms instance_norm(Call& call) { return {normalized_groups(call, 0, call[1], call[2])}; }

Terms group_norm(Call& call) {
  const int64_t groups = call.integer("num_groups");
  const Size channels = call[0].size(1);
  expect(groups > 0, "num_groups", "a number above 0", groups);
  // Opset 18 has a scale and a bias per group.
  const auto per_channel = [&](const Term& values) {
    return values.size(0) == channels
               ? values
               : values.unsqueeze(1).broadcast({groups, channels / groups}).reshape({channels});
  };
  return {normalized_groups(call, groups, per_channel(call[1]), per_channel(call[2]))};
}

// A second pass finds what the first rounded away, so that a flat map has its own value for a mean.
Term exact_mean(const Term& x, const Dims& axes) {
  const Term rough = x.reduce(ReduceKind::mean, axes);
  return rough + (x - rough).reduce(ReduceKind::mean, axes);
}

template <bool Rms>
Terms layer_norm(Call& call) {
  const Term x = call[0];
  const int axis = resolve_axis(call.axis("axis", -1), x.rank());
  const Shape row(x.sizes().slice(axis, x.rank()).pinned());
  const LayerNorm op{axis, epsilon_of(call), Rms};
  const Term scale = call[1];
  const Term bias = call[2];
  Terms results;
  const Dims axes = ops::axis_range(axis, x.rank());
  const bool has_kernel = x.type() != DataType::f64;
  if (has_kernel && scale.type() != DataType::f64 && broadcasts_to(scale.pinned_shape(), row) &&
      (!bias.present() || broadcasts_to(bias.pinned_shape(), row))) {
    const Term given = x.type() == scale.type() ? x : x.widened();
    results = {given.apply(op, {scale.broadcast(row), bias.present() ? bias.broadcast(row) : bias})
                   .cast(scale.type())};
  } else {
    const Term wide_scale = scale.widened();
    const Term plain = has_kernel ? x.widened().apply(op) : standardized(x, axes, op.epsilon, Rms);
    const Term scaled = plain.cast(wide_scale.type()) * wide_scale;
    results = {(bias.present() ? scaled + bias.widened() : scaled).cast(scale.type())};
  }
  if (call.output_count() > 1) {
    const Term wide = x.cast(DataType::f32);
    const Term mean = exact_mean(wide, axes);
    const DataType stash = required_data_type(call.integer("stash_type", 1));
    results.push_back(mean.cast(stash));
    results.push_back(
        ((wide - mean).apply(UnaryKind::square).reduce(ReduceKind::mean, axes) + op.epsilon)
            .apply(UnaryKind::rsqrt)
            .cast(stash));
  }
  return results;
}

Terms lp_normalize(Call& call) {
  const int axis = call.axis("axis", -1);
  const int64_t p = call.integer("p", 2);
  expect(p == 1 || p == 2, "p", "1 or 2", p);
  // A row of zeros stays so.
  if (p == 2 && call[0].type() != DataType::f64) return {call[0].apply(L2Normalize{axis, FLT_MIN})};
  const Term norm = p == 1
                        ? call[0].apply(UnaryKind::abs).reduce(ReduceKind::sum, {axis})
                        : call[0].reduce(ReduceKind::sum_of_squares, {axis}).apply(UnaryKind::sqrt);
  return {call[0] /
          norm.apply(BinaryKind::equal, norm.like(0)).apply(Select{}, {norm.like(1), norm})};
}

Terms mean_variance_norm(Call& call) {
  const Dims usual = call.flag("across_channels") ? Dims{0, 1, 2, 3} : Dims{0, 2, 3};
  const Dims axes = call.has("axes") ? call.dims("axes") : usual;
  const Term centred = call[0] - exact_mean(call[0], axes);
  if (!call.flag("normalize_variance", true)) return {centred};
  return {centred /
          (centred.apply(UnaryKind::square).reduce(ReduceKind::mean, axes).apply(UnaryKind::sqrt) +
           call.real("epsilon", 1e-9f))};
}

Terms local_response_norm(Call& call) {
  return {call[0].apply(LocalResponseNorm{call.integer("size"), call.real("alpha", 1e-4f),
                                          call.real("beta", 0.75f), call.real("bias", 1)})};
}

}  // namespace

Converters normalization_converters() {
  return {
      {"BatchNormalization", batch_norm, "epsilon is_test momentum spatial training_mode"},
      {"GroupNormalization", group_norm, "epsilon num_groups stash_type"},
      {"InstanceNormalization", instance_norm, "epsilon"},
      {"LRN", local_response_norm, "alpha beta bias size"},
      {"LayerNormalization", layer_norm<false>, "axis epsilon stash_type"},
      {"LogSoftmax", softmax<true>, "axis"},
      {"LpNormalization", in_f32<lp_normalize>, "axis p"},
      {"MeanVarianceNormalization", in_f32<mean_variance_norm>,
       "across_channels axes epsilon normalize_variance"},
      {"RMSNormalization", layer_norm<true>, "axis epsilon stash_type"},
      {"Softmax", softmax<false>, "axis"},
  };
}

}  // namespace foveal::onnx
