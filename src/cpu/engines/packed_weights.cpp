#include "cpu/engines/packed_weights.hpp"

#include "core/subnormals.hpp"
#include "cpu/staging.hpp"

namespace foveal::cpu {

PackedWeights::PackedWeights(Kernel& kernel, Request& request, Packing packing)
    : packing_(std::move(packing)),
      has_scale_(packing_.scale != no_scale && request.inputs[packing_.scale].present()) {
  if (!request.inputs[packing_.weights].constant.present() ||
      (has_scale_ && !request.inputs[packing_.scale].constant.present())) {
    scratch_ = kernel.reserve<float>(packing_.size);
    return;
  }
  packing_.key.numbers.back() = static_cast<int64_t>(packing_.weights);
  const bool read_others = request.reads_constants;
  constant_ = request.created(packing_.key,
                              [&] { return std::make_shared<const Tensor>(create(request)); });
  request.consume(packing_.weights);
  if (has_scale_) request.consume(packing_.scale);
  is_substituted_ =
      request.substitute(packing_.weights, packing_.key, constant_->raw_data(), read_others);
}

Tensor PackedWeights::create(const Request& request) const {
  // Each trace folds its batch norms anew, so a scale is known by its values.
  std::string key = to_string(packing_.key);
  Tensor scale;
  if (has_scale_) {
    const TensorInfo dense(DataType::f32, request.inputs[packing_.scale].shape);
    scale = restated(request, request.values_of(packing_.scale), dense);
    key.append(reinterpret_cast<const char*>(scale.raw_data()), dense.bytes());
  }
  const Argument& wanted = request.inputs[packing_.weights];
  const auto make = [&] {
    Tensor packed({DataType::f32, {packing_.size}});
    pack(request.backend.executor(), restated(request, wanted.constant, wanted).data<const float>(),
         has_scale_ ? scale.data<const float>() : nullptr, packed.data<float>());
    return packed;
  };
  const bool can_undo = packing_.make_undo && !has_scale_ && wanted.constant.info() == wanted;
  return request.weights.get(wanted.constant, key, make, can_undo ? packing_.make_undo() : nullptr);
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
  if (is_substituted_) return context.input<float>(packing_.weights);
  if (constant_) return constant_->data<const float>();
  pack(context.executor, context.input<float>(packing_.weights),
       has_scale_ ? context.input<float>(packing_.scale) : nullptr, scratch_.in(context));
  return scratch_.in(context);
}

}  // namespace foveal::cpu
