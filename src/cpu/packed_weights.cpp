#include "cpu/packed_weights.hpp"

#include "core/subnormals.hpp"
#include "cpu/staging.hpp"

namespace foveal::cpu {

PackedWeights::PackedWeights(Kernel& kernel, Request& request, Recipe recipe)
    : recipe_(std::move(recipe)),
      has_scale_(recipe_.scale != no_scale && request.inputs[recipe_.scale].present()) {
  const TensorInfo wanted = request.inputs[recipe_.weights];
  if (!request.inputs[recipe_.weights].constant.present() ||
      (has_scale_ && !request.inputs[recipe_.scale].constant.present())) {
    scratch_ = kernel.reserve<float>(recipe_.size);
    return;
  }
  // Each plan folds its batch norms anew, so a scale is known by its values.
  std::string key = recipe_.name;
  Tensor scale;
  if (has_scale_) {
    const TensorInfo dense(DataType::f32, request.inputs[recipe_.scale].shape);
    scale = restated(request, request.consume(recipe_.scale), dense);
    key.append(reinterpret_cast<const char*>(scale.raw_data()), dense.bytes());
  }
  const Tensor weights = request.consume(recipe_.weights);
  constant_ = request.weights.get(weights, key, [&] {
    Tensor packed({DataType::f32, {recipe_.size}});
    pack(request.backend.executor(), restated(request, weights, wanted).data<const float>(),
         has_scale_ ? scale.data<const float>() : nullptr, packed.data<float>());
    return packed;
  });
}

void PackedWeights::pack(Executor& executor, const float* weights, const float* scale,
                         float* packed) const {
  const double cost = 0.5 * static_cast<double>(recipe_.size) / static_cast<double>(recipe_.parts);
  for_each_flushed(executor, recipe_.parts, cost, [&](int64_t part, int /*worker*/) {
    recipe_.pack(part, weights, scale, packed);
  });
}

const float* PackedWeights::get(const RunContext& context) const {
  if (constant_.present()) return constant_.data<const float>();
  pack(context.executor, context.input<float>(recipe_.weights),
       has_scale_ ? context.input<float>(recipe_.scale) : nullptr, scratch_.in(context));
  return scratch_.in(context);
}

}  // namespace foveal::cpu
