#include "cpu/engines/packed_weights.hpp"

#include "core/subnormals.hpp"
#include "cpu/staging.hpp"

namespace foveal::cpu {

PackedWeights::PackedWeights(Kernel& kernel, Request& request, Packing packing)
    : packing_(std::move(packing)),
      has_scale_(packing_.scale != no_scale && request.inputs[packing_.scale].present()) {
  const TensorInfo wanted = request.inputs[packing_.weights];
  if (!request.inputs[packing_.weights].constant.present() ||
      (has_scale_ && !request.inputs[packing_.scale].constant.present())) {
    scratch_ = kernel.reserve<float>(packing_.size);
    return;
  }
  // Each plan folds its batch norms anew, so a scale is known by its values.
  std::string key = packing_.name;
  Tensor scale;
  if (has_scale_) {
    const TensorInfo dense(DataType::f32, request.inputs[packing_.scale].shape);
    scale = restated(request, request.consume(packing_.scale), dense);
    key.append(reinterpret_cast<const char*>(scale.raw_data()), dense.bytes());
  }
  const Tensor weights = request.consume(packing_.weights);
  constant_ = request.weights.get(weights, key, [&] {
    Tensor packed({DataType::f32, {packing_.size}});
    pack(request.backend.executor(), restated(request, weights, wanted).data<const float>(),
         has_scale_ ? scale.data<const float>() : nullptr, packed.data<float>());
    return packed;
  });
}

void PackedWeights::pack(Executor& executor, const float* weights, const float* scale,
                         float* packed) const {
  const double cost =
      0.5 * static_cast<double>(packing_.size) / static_cast<double>(packing_.parts);
  for_each_flushed(executor, packing_.parts, cost, [&](int64_t part, int /*worker*/) {
    packing_.pack(part, weights, scale, packed);
  });
}

const float* PackedWeights::get(const RunContext& context) const {
  if (constant_.present()) return constant_.data<const float>();
  pack(context.executor, context.input<float>(packing_.weights),
       has_scale_ ? context.input<float>(packing_.scale) : nullptr, scratch_.in(context));
  return scratch_.in(context);
}

}  // namespace foveal::cpu
