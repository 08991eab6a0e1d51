#include <cfloat>

#include "foveal/ops/normalization.hpp"
#include "foveal/ops/rearrangement.hpp"
#include "foveal/ops/softmax.hpp"
#include "import/onnx/call.hpp"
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
    return {x.apply(Softmax{.axis = axis, .log = Log})};
  }
  return {x.apply(Flatten{axis}).apply(Softmax{.log = Log}).reshape(x.sizes())};
}

float epsilon_of(const Call& call) { return call.real("epsilon", 1e-5f); }

Terms batch_norm(Call& call) {
  if (call.flag("training_mode") || call.wants_output(1)) {
    unsupported("BatchNormalization in training mode is not supported");
  }
  // Statistics per element, from opset 7, are those per channel of the flattened tensor.
  const Term x = call[0].rank() == 1  ? call[0].unsqueeze(1)
                 : call[1].rank() > 1 ? call[0].apply(Flatten{})
                                      : call[0];
  Terms statistics;
  for (size_t i = 1; i < 5; ++i) statistics.push_back(call[i].reshape({call[i].elements()}));
  return {x.apply(BatchNorm{epsilon_of(call)}, statistics).reshape(call[0].sizes())};
}

Terms instance_norm(Call& call) {
  return {call[0].apply(GroupNorm{0, epsilon_of(call)}, {call[1], call[2]})};
}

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
  return {call[0].apply(GroupNorm{groups, epsilon_of(call)},
                        {per_channel(call[1]), per_channel(call[2])})};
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
  if (broadcasts_to(scale.pinned_shape(), row) &&
      (!bias.present() || broadcasts_to(bias.pinned_shape(), row))) {
    const Term given = x.type() == scale.type() ? x : x.widened();
    results = {given.apply(op, {scale.broadcast(row), bias.present() ? bias.broadcast(row) : bias})
                   .cast(scale.type())};
  } else {
    const Term wide_scale = scale.widened();
    const Term scaled = x.widened().apply(op).cast(wide_scale.type()) * wide_scale;
    results = {(bias.present() ? scaled + bias.widened() : scaled).cast(scale.type())};
  }
  if (call.output_count() > 1) {
    const Dims axes = ops::axis_range(axis, x.rank());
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
  if (p == 2) return {call[0].apply(L2Normalize{axis, FLT_MIN})};
  const Term norm = call[0].apply(UnaryKind::abs).reduce(ReduceKind::sum, {axis});
  return {call[0] /
          norm.apply(BinaryKind::equal, norm.like(0)).apply(Select{}, {norm.like(1), norm})};
}

Terms mean_variance_norm(Call& call) {
  const Dims axes = call.has("axes") ? call.dims("axes") : Dims{0, 2, 3};
  const Term centred = call[0] - exact_mean(call[0], axes);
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
      {"MeanVarianceNormalization", in_f32<mean_variance_norm>, "axes epsilon"},
      {"RMSNormalization", layer_norm<true>, "axis epsilon stash_type"},
      {"Softmax", softmax<false>, "axis"},
  };
}

}  // namespace foveal::onnx
